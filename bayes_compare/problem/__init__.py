"""The user's choices, the search for a model, and checks of that model's assumptions."""
