"""Puts Wellworn into the agents' settings and the system's services, and takes it out again."""
