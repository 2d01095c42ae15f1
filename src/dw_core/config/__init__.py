"""`dw.yml`: reading it, and the validated values that it becomes."""
