"""Studies of the numbers that users quote: how often each method's interval contains the truth."""
