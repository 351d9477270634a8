"""The Streamlit app. It only reads and presents: every number and figure comes from harness."""
