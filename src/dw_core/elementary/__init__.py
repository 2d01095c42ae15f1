"""Elementary's own tables in the warehouse: what its tests measured, and what they found anomalous."""
