description: What slows changes down, on Tuesdays
cron: "0 4 * * 2"
action: analyse
focus: tech-debt
