"""The dialects of the Datalog compiler, one package each."""
