"""The simulation study of Santos-Pereira and Pires."""
