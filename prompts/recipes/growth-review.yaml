description: The marketer reads the metrics and proposes tasks, on Mondays
cron: "0 7 * * 1"
action: analyse
focus: growth
