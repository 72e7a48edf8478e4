"""IVANET: a VIA reading from colour and texture features and a classical classifier."""
