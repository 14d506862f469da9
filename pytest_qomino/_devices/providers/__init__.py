"""Each provider's classes, rules, options and jobs."""
