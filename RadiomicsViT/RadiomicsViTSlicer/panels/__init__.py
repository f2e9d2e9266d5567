"""The module's panels. They show the parameter node and call the logic, and keep no state of their own."""
