"""What every workflow runs on: its nodes' calls, their record, and the run's budget."""
