"""The state, rules, controls, panels and marks of ThresholdGraph."""
