"""`ccswitch fleet-e2e`."""
