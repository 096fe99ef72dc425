"""What each command does and says. Each returns its exit status."""
