"""One scenario on two releases, commits, configurations or gateways, or against its baseline."""
