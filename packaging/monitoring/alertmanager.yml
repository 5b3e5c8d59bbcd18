# Mails each finding to the user whose process it is. Merge the inner route and its receiver into
# your own alertmanager.yml, with your mail server and domain. It needs the label `user`, which
# Prometheus gets only if it may see every process: fleet.md in the documentation says how.
global:
  smtp_smarthost: localhost:25
  smtp_from: vecmond@example.org
  smtp_require_tls: false # For the mail server on this host only.

route:
  receiver: operators
  group_by: [alertname, workload]
  routes:
    - receiver: vecmond-owner
      matchers:
        - alertname =~ "Vecmond.*"
        # A user who is only a number has no mailbox.
        - user =~ "[A-Za-z][A-Za-z0-9._-]*"
        # In a pod or a container, a user's number says nothing about whose it is.
        - job_id !~ ".*/.*"
        - workload != "container"
      # One mail for a job, however many nodes it has. Without `user` here, it has no address.
      group_by: [user, job_id, alertname]
      group_wait: 30s
      group_interval: 1h
      repeat_interval: 24h
      continue: true
    - receiver: operators

receivers:
  - name: operators

  - name: vecmond-owner
    email_configs:
      - to: "{{ .GroupLabels.user }}@example.org"
        headers:
          Subject: "{{ (index .Alerts.Firing 0).Annotations.summary }}"
        html: ""
        text: |
          {{ range .Alerts.Firing -}}
          {{ .Annotations.summary }}{{ with .Labels.command }}, in {{ . }}{{ end }}.
          {{ .Annotations.page }}
          {{ end }}
          For the place in the code and what to do about it, run this on the host where it runs:

              {{ with .GroupLabels.job_id }}vecmond job '{{ . }}'{{ else }}vecmond top{{ end }}
