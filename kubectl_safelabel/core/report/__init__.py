"""What a run has to say: results, findings, and the form in which they are saved."""
