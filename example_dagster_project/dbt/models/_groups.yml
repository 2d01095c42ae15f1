version: 2

groups:
  - name: finance_analytics
    owner:
      name: finance_analytics
      email: finance-analytics@example.com
