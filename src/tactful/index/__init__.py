"""What views can see, cached in memory as arrays."""
