"""Results for people: text, figures and the HTML page."""
