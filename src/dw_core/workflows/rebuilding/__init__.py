"""What an orchestrator calls to carry out a plan and verify it."""
