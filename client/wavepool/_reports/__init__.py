"""What a session reports of itself: profiles, timelines, progress and source lines."""
