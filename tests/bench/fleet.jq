# Copies of a recorded parent or child, as a curl configuration. One parent in twenty has a change that was dropped.

def settings: [range(40) | {key: "pipeline.custom.setting-\(.)", value: "value-\(. * 7919)"}] | from_entries;
def in_json(edit): fromjson | edit | tojson;

def parent($number):
  def template: .spec.template.spec.flinkConfiguration += settings
    | if $number % 20 == 0 then .spec.template.spec.image += "-next" else . end;
  template
  | .status.lastReconciledSpec |= in_json(template)
  | .metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"] |= in_json(template)
  | .metadata.name = "job-\($number)"
  | if $number % 20 == 0 then
      .status += {error: "Transition to BLUE not possible, current Flink Deployment is not READY", jobStatus: {state: "FAILING"}}
    else . end;

def child($number):
  def spec: .spec.flinkConfiguration += settings;
  spec
  | .status.reconciliationStatus |= ((.lastReconciledSpec, .lastStableSpec) |= in_json(spec))
  | .metadata.name = "job-\($number)-green"
  | .metadata.ownerReferences[0] += {name: "job-\($number)", uid: $uids[0]["job-\($number)"]};

(.objects[] | select(.kind == $kind) | del(.metadata | .uid, .resourceVersion, .managedFields, .creationTimestamp)) as $model
| range($from; $to) as $number
| "team-\($number % $namespaces)" as $namespace
| ($model | if $kind == "FlinkDeployment" then child($number) else parent($number) end | .metadata.namespace = $namespace) as $object
| (if $number > $from then "next" else empty end),
  $options,
  "url = \"\($url)/namespaces/\($namespace)/\($kind | ascii_downcase)s\"",
  "header = \"Content-Type: application/json\"",
  "output = /dev/null",
  "data-binary = \($object | tojson | tojson)"
