description: Vulnerable, outdated and unused dependencies, on Mondays
cron: "0 4 * * 1"
action: analyse
focus: dependencies
