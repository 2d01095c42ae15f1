version: 2

groups:
  - name: support_analytics
    owner:
      name: support_analytics
      email: support-analytics@example.com
