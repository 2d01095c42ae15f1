"""The way from an open incident to a queued rebuild: diagnosis, plan, pull request and owners' steps."""
