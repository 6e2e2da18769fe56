---
# Written by `make docs` from the code.
argument_specs:
  main:
    short_description: Show the report, and fail the hosts with an error
    description:
      - Reports on whichever of Linkup's roles ran before it.
    options:
      rdma_report_json:
        description:
          - A file on the controller for the report as JSON.
          - 'Takes: path. Default: not set.'
        type: raw
      rdma_report_junit:
        description:
          - A file on the controller for the report as JUnit XML.
          - 'Takes: path. Default: not set.'
        type: raw
      rdma_report_html:
        description:
          - A file on the controller for the report as a web page.
          - 'Takes: path. Default: not set.'
        type: raw
      rdma_report_prometheus:
        description:
          - A file on the controller for the report in Prometheus' textfile format.
          - 'Takes: path. Default: not set.'
        type: raw
