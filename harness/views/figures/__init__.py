"""Plotly figures, for the leaderboard and for reports. None has a title: its page gives it one."""
