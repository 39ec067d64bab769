"""Users' corrections of a study's people: of one person, of a whole view, or in bulk."""
