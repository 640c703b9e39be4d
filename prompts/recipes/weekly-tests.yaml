description: What the tests miss, on Wednesdays
cron: "0 4 * * 3"
action: analyse
focus: tests
