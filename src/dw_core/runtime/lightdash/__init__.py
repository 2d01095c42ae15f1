"""Watching Lightdash's metrics, and telling of hidden rows. Loaded only for a model that has either."""
