"""The simulator: flows that share links fairly, from event to event."""
