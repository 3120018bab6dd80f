"""Text in English and Chinese: terms, dates, cues, encoders and the LLM client."""
