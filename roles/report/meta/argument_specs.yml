---
argument_specs:
  main:
    short_description: Show the report, and fail the hosts with an error
    description:
      - Reports on whichever of Linkup's roles ran before it.
    options:
      rdma_report_json:
        description: A file on the controller for the report as JSON.
        type: path
      rdma_report_junit:
        description: A file on the controller for the report as JUnit XML.
        type: path
      rdma_report_html:
        description: A file on the controller for the report as a web page.
        type: path
      rdma_report_prometheus:
        description: A file on the controller for the report in Prometheus' textfile format.
        type: path
