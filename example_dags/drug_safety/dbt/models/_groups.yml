version: 2

groups:
  - name: safety_data
    owner:
      name: safety_data
      email: safety-data@example.com
