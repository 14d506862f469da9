"""One module or folder for each way of answering questions. The planner finds them, and no other imports."""
