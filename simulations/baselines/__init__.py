"""The policies that ccswitch is compared with. Like the world, they import nothing of its own."""
