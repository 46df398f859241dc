"""A pool under a mixed workload and random faults, judged by the marks that its jobs leave."""
