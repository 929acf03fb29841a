"""A simulated fleet, the real core in a simulated shell, and the policies it is compared with."""
