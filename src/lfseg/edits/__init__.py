"""What the user made: objects and scribbles, kept ray by ray under one undo history."""
