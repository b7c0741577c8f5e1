"""Verdicts, reasons, review decisions and exports."""
