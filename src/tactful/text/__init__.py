"""Text in English and Chinese: terms, dates, cues and credentials."""
