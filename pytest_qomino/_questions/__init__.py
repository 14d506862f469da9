"""What expectations ask about a circuit without noise, and the planner that finds an engine to answer."""
