---
# Alert rules for Linkup's metrics. Add this file to rule_files in prometheus.yml.
groups:
  - name: linkup
    rules:
      - alert: LinkupPortDown
        expr: linkup_port_active == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.port }} is not ACTIVE"

      - alert: LinkupPortNotProven
        expr: linkup_port_proven == 0 and on (host, port) linkup_port_active == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.port }} is ACTIVE, but carries no RDMA"

      - alert: LinkupError
        expr: linkup_finding{severity="error"} == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.subject }}: {{ $labels.code }}"
          description: "Run: linkup explain {{ $labels.code }}"

      - alert: LinkupLinkSlower
        expr: linkup_port_rate_bytes_per_second < max_over_time(linkup_port_rate_bytes_per_second[7d])
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.port }} has trained at a lower rate than in the last week"

      - alert: LinkupPortSlow
        expr: >-
          linkup_port_measured_bytes_per_second{test="fabric"}
          < ignoring (test) 0.8 * linkup_port_similar_bytes_per_second
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.port }} reaches less than 80% of similar ports"

      # One link down is a reboot.
      - alert: LinkupLinkFlapping
        expr: increase(linkup_port_errors_total{counter="link_downed"}[1h]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.port }} has lost its link several times in an hour"

      - alert: LinkupLinkErrors
        expr: increase(linkup_port_errors_total{counter=~"symbol_error|port_rcv_errors"}[1h]) > 120
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.host }} {{ $labels.port }}: {{ $labels.counter }} grows by more than 120 an hour"

      # All other alerts are only as recent as the file. Set the time to a little more than that between your runs.
      - alert: LinkupReportOld
        expr: time() - linkup_run_timestamp_seconds > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: "Linkup has not checked {{ $labels.host }} for more than a day"
