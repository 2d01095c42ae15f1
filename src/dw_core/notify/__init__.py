"""Messages to people and programs: Slack, email and webhooks."""
