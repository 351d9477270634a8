"""A leaderboard that is kept as a folder of packs, such as a git repository."""
