"""Tables and figures, built once for the command line, the leaderboard and reports."""
