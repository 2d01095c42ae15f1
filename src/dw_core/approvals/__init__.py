"""Who may decide, proof of identity, quorum and expiry, for any subject that has a digest. Pure."""
