"""What every layer uses: errors, the workspace, hashes, logging and the records of runs."""
