name: Check the packs
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "${SOURCE:?Set the variable LESIONBENCH_SOURCE}"
        env:
          SOURCE: ${{ vars.LESIONBENCH_SOURCE }}
      - run: harness runs check .
