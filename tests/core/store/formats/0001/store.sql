BEGIN TRANSACTION;
CREATE TABLE dw_events (
	seq BIGINT NOT NULL, 
	at BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	incident TEXT, 
	actor TEXT NOT NULL, 
	text TEXT NOT NULL, 
	data TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (seq)
);
INSERT INTO "dw_events" VALUES(1,1772431200000000,'domain_rules',NULL,'dw-gate','Domain support is at L2, decided by support_lead.','{"approvers": ["support_lead"], "autonomy": "L2", "domain": "support"}','97199ef66ebefa3d97a1531199b6d00b0e55cc06277a87a3cae6303d0183fd1e');
INSERT INTO "dw_events" VALUES(2,1772431200000000,'opened','INC-1','dw-gate','main.fct_open_tickets failed: null_rate region is 30.4%, expected 0.0% to 2.0% (the last 9 runs), and 1 more.','{"holding": true, "reached": ["main.fct_open_tickets", "main.sla_by_region", "main.backlog_by_region", "emea_support_ops", "support_ops_assistant"]}','bc4f16272ddf3692b03460aa732664c0c47abc85df9eae5c9ab1f021cbdd6ac3');
INSERT INTO "dw_events" VALUES(3,1772431200000000,'plan_proposed','INC-1','dw-gate','Plan 18a2dbdd5d42bddc proposed.','{"asks_again": false, "plan": "18a2dbdd5d42bddc", "record": "6f9d06c4376fc75d6c543938f1da219da0c528baa81cdc3d1c9b3095c05e31f0"}','c53a572f926f96d16ac5c4683eb1925c1ca0bb84579e0f507a473373fc4b082a');
INSERT INTO "dw_events" VALUES(4,1772431200000000,'diagnosed','INC-1','dw-gate','region is NULL in 2,410 rows of main.stg_tickets: its join on group_id meets 2 keys missing from the seed main.group_regions.','{}','e5e4a499de6f7f197ed2eba3187628e4c16de5b070ec755000fe7159cbd55285');
INSERT INTO "dw_events" VALUES(5,1772431200000000,'plan_proposed','INC-1','dw-gate','Plan cd593a1912091817 proposed.','{"asks_again": false, "plan": "cd593a1912091817", "record": "1434f9857982cbf4034b34b223a84cbd88e0214756f1dbc09e91b832cd65d6b0"}','171473a03161c08ad547a9e37b0c49e205705fb136db9980b7ebbda913bf98d9');
INSERT INTO "dw_events" VALUES(6,1772431200000000,'table_noted',NULL,'support_lead','support_lead noted on main.fct_open_tickets: Ask support.','{"identity": "signed_in", "note": "Ask support.", "table": "main.fct_open_tickets"}','156e77493339ef47ffbdac593c661c082d37e92ba4494be49bf9ad116cc744b8');
INSERT INTO "dw_events" VALUES(7,1772431200000000,'approved','INC-1','support_lead','support_lead (signed in) approved plan cd593a1912091817: Both are in EMEA.','{"decision": "approve", "identity": "signed_in", "plan": "cd593a1912091817", "reason": "Both are in EMEA.", "record": "6f9dbe5a2ce6790b16a276b2514114c111ef346dbc6f827b10f8a9e9905f2bf0"}','c93f7934c2fe55127fed5206c9077a87125c61f47402a0e0895c72711814c77c');
INSERT INTO "dw_events" VALUES(8,1772431200000000,'step_done','INC-1','dw-gate','Step diff was seen to be done.','{"step": "diff"}','01b6a2f295db44af549c737b443eac683ca280845c45e3329250aa05848128cd');
INSERT INTO "dw_events" VALUES(9,1772431200000000,'rebuild_queued','INC-1','dw-gate','Rebuild dw__INC-1__cd593a1912091817__1 queued for Airflow DAG support_dbt.','{"automatic": false, "record": "17cafaa249138a8437b00b891522f682e79933d29e9e367149803769ac6fa521", "run_id": "dw__INC-1__cd593a1912091817__1"}','21af6e3109e38f1d2215df3776a5c9d6d1563d593f6d1ba55fe76614bd174259');
INSERT INTO "dw_events" VALUES(10,1772431200000000,'rebuild_finished','INC-1','dw-gate','Rebuild dw__INC-1__cd593a1912091817__1 finished.','{"record": "69089ad0c748e99b1433c763b34eb46e30390de36b09757b937ba9d6a8f02d3b", "run_id": "dw__INC-1__cd593a1912091817__1", "succeeded": true}','906feaae9dd9cb3dfcbc5bb37a76631b93a7791ac4d5c2b20cbaf81098773ed7');
INSERT INTO "dw_events" VALUES(11,1772431200000000,'resolved','INC-1','dw-gate','Verified: the checks pass again, and the hold has ended.','{"record": "52afb58d8a2ffb6574038c6a08bc010275d1231da533ffedb95d306645283cdd"}','884ebc0415c921cf6818bb000d20fb874c6eee158f4059ceddb5c94281686f9f');
INSERT INTO "dw_events" VALUES(12,1772431200000000,'receipt_issued','INC-1','dw-gate','A receipt was issued.','{"head": [11, "884ebc0415c921cf6818bb000d20fb874c6eee158f4059ceddb5c94281686f9f"], "sha256": {"html": "7d895000f0c2074b3d88b390f379160214262f032be5678914f6c0c5c7f5244e", "json": "ea1051b50ac826972f48a55708d63b4ac254054004b42a10fbdcedf1da002f8b", "md": "f9a39a742ff798b9c7891808ded385618bdf6b3825095b90ca15b04819427f2c"}}','cfe1f0fbed2c1782675db2652e401d260eb470580dd68f09ea96c957ef7af31a');
INSERT INTO "dw_events" VALUES(13,1772431200000000,'domain_rules',NULL,'dw-gate','Domain sales is at L2, decided by sales_lead.','{"approvers": ["sales_lead"], "autonomy": "L2", "domain": "sales"}','da0a470c2e3442d251eed3c82a6076e353048a9b9352bc0f7958f3ce5b9676b4');
INSERT INTO "dw_events" VALUES(14,1773122400000000,'opened','INC-2','dw-gate','main.orders failed: row_count is 2,000, expected 875 to 1,125 (the last 8 runs).','{"holding": true, "reached": ["main.orders", "sales_report"]}','9b4e268a42721e31374d4adb4f76f42ecf0ac314fcee257dcdf1b451b4c302e0');
INSERT INTO "dw_events" VALUES(15,1773122400000000,'plan_proposed','INC-2','dw-gate','Plan 58fe8e0a56c04b32 proposed.','{"asks_again": false, "plan": "58fe8e0a56c04b32", "record": "d2e90ec1d5c21a8c37512c5704fa21bbf6461ab54df63b85e02b22f7ae695350"}','8d5f189d65d6a4dd3085365e82f59f4e29a75c6a4c8c9b0c149b67496a5470a1');
INSERT INTO "dw_events" VALUES(16,1773122400000000,'diagnosed','INC-2','dw-gate','Cause not found.','{"record": "501506a686803a490e37ffd857905c7c577f008e9ce80df93d2186acb6997cfa"}','de95b099814b4e79bd52c5c649d2041291129e2e6698a03067acc530e8c7e1fa');
INSERT INTO "dw_events" VALUES(17,1773122400000000,'accepted','INC-2','sales_lead','sales_lead (self-asserted) accepted the data.','{"decision": "accept", "identity": "self_asserted", "plan": "58fe8e0a56c04b32", "reason": "", "record": "886b00f33d1626b18b6066fad6d8cf8dca492b72392ff579328a1d645ae7f45b"}','d2a2e8e12e32768519ae9ca3688b8fe9a5b41b17426d7c5c638c6fffb1929131');
INSERT INTO "dw_events" VALUES(18,1773554400000000,'opened','INC-3','dw-gate','main.orders failed: unique order_id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.orders", "sales_report"]}','c3623a85ee1ae7e0ec27ef9d6607ddb39b5513099eb74c2b15de4fe2af2ef09e');
INSERT INTO "dw_events" VALUES(19,1773554400000000,'plan_proposed','INC-3','dw-gate','Plan 2489241258d82610 proposed.','{"asks_again": false, "plan": "2489241258d82610", "record": "ef595b7922f10c8a5983e5c18b166b6151e484bd6c98866394f1dd22823d5c1d"}','328f1a20053e45afc87334d9bae386184c113f69e1778b262b0ad870e604339c');
INSERT INTO "dw_events" VALUES(20,1773554400000000,'diagnosed','INC-3','dw-gate','Cause not found.','{"record": "66d8425a0d84c83c097d928d29ded039c38b13a8abdec1d516b6d97dfa16bf7c"}','9a7c1d115b2ee12f0e6e666daf45f76eaf4c3ae67b85c5e10c4ea95ef0cc4f39');
INSERT INTO "dw_events" VALUES(21,1773554400000000,'approved','INC-3','sales_lead','sales_lead (self-asserted) approved plan 2489241258d82610.','{"decision": "approve", "identity": "self_asserted", "plan": "2489241258d82610", "reason": "", "record": "f03872f3b934b6b950eafcf6195757320745682133bf3a02508a3c570fd6fe7c"}','6128847f5ac95523fc41aa0829915dbb82ad2911ab51503a534d1ba72fa4b4bd');
CREATE TABLE dw_facts (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "dw_facts" VALUES('rules support','"{\"domain\":\"support\",\"autonomy\":\"L2\",\"approvers\":[\"support_lead\"],\"required_approvals\":1,\"remind_every\":null,\"expires_after\":\"P1D\",\"escalate_to\":[],\"allow_self_approval\":false,\"allow_self_asserted\":true,\"automatic\":[],\"earned_after\":3,\"propose_keys\":true,\"services\":[],\"target\":{\"orchestrator\":\"airflow\",\"name\":\"support_dbt\"}}"');
INSERT INTO "dw_facts" VALUES('verified support rerun','1');
INSERT INTO "dw_facts" VALUES('good build main.fct_open_tickets','{"at": "2025-03-18T00:00:00Z", "checked_at": "2026-03-02T06:00:00Z", "versions": {"model.support.fct_open_tickets": "633830b2327b", "model.support.stg_tickets": "0089d51c2df0", "model.support.stg_groups": "d977ec4ebf82", "seed.support.group_regions": "6c05237a1f87"}, "source": "checks"}');
INSERT INTO "dw_facts" VALUES('source raw.tickets','{"counts": [["2025-03-09T00:00:00Z", 9994], ["2025-03-10T00:00:00Z", 10075], ["2025-03-11T00:00:00Z", 9938], ["2025-03-12T00:00:00Z", 9830], ["2025-03-13T00:00:00Z", 9801], ["2025-03-14T00:00:00Z", 9749], ["2025-03-15T00:00:00Z", 9766], ["2025-03-16T00:00:00Z", 9970], ["2025-03-17T00:00:00Z", 10082], ["2025-03-18T00:00:00Z", 9919]], "shapes": [["2025-03-09T00:00:00Z", [{"name": "id", "type": "BIGINT"}, {"name": "group_id", "type": "INTEGER"}, {"name": "status", "type": "VARCHAR"}, {"name": "priority", "type": "VARCHAR"}, {"name": "created_at", "type": "TIMESTAMP"}, {"name": "updated_at", "type": "TIMESTAMP"}, {"name": "loaded_at", "type": "TIMESTAMP"}]]], "seen_at": "2025-03-18T00:00:00Z"}');
INSERT INTO "dw_facts" VALUES('source main.group_regions','{"counts": [["2025-03-09T00:00:00Z", 8], ["2025-03-10T00:00:00Z", 8], ["2025-03-11T00:00:00Z", 8], ["2025-03-12T00:00:00Z", 8], ["2025-03-13T00:00:00Z", 8], ["2025-03-14T00:00:00Z", 8], ["2025-03-15T00:00:00Z", 8], ["2025-03-16T00:00:00Z", 8], ["2025-03-17T00:00:00Z", 8], ["2025-03-18T00:00:00Z", 10]], "shapes": [["2025-03-09T00:00:00Z", [{"name": "group_id", "type": "INTEGER"}, {"name": "region", "type": "VARCHAR"}]]], "seen_at": "2025-03-18T00:00:00Z"}');
INSERT INTO "dw_facts" VALUES('source raw.groups','{"counts": [["2025-03-09T00:00:00Z", 8], ["2025-03-10T00:00:00Z", 8], ["2025-03-11T00:00:00Z", 8], ["2025-03-12T00:00:00Z", 8], ["2025-03-13T00:00:00Z", 8], ["2025-03-14T00:00:00Z", 8], ["2025-03-15T00:00:00Z", 8], ["2025-03-16T00:00:00Z", 8], ["2025-03-17T00:00:00Z", 8], ["2025-03-18T00:00:00Z", 10]], "shapes": [["2025-03-09T00:00:00Z", [{"name": "id", "type": "INTEGER"}, {"name": "name", "type": "VARCHAR"}]]], "seen_at": "2025-03-18T00:00:00Z"}');
INSERT INTO "dw_facts" VALUES('rules sales','"{\"domain\":\"sales\",\"autonomy\":\"L2\",\"approvers\":[\"sales_lead\"],\"required_approvals\":1,\"remind_every\":null,\"expires_after\":\"P1D\",\"escalate_to\":[],\"allow_self_approval\":false,\"allow_self_asserted\":true,\"automatic\":[],\"earned_after\":3,\"propose_keys\":true,\"services\":[],\"target\":{\"orchestrator\":\"airflow\",\"name\":\"build_shop\"}}"');
INSERT INTO "dw_facts" VALUES('audit_head','[21, "6128847f5ac95523fc41aa0829915dbb82ad2911ab51503a534d1ba72fa4b4bd"]');
CREATE TABLE dw_holds (
	node TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	incident INTEGER, 
	table_id TEXT NOT NULL, 
	detail TEXT NOT NULL, 
	PRIMARY KEY (node, cause)
);
INSERT INTO "dw_holds" VALUES('sales_report','INC-3',3,'main.orders','unique order_id is 20, expected at most 0 (surplus rows)');
INSERT INTO "dw_holds" VALUES('main.orders','INC-3',3,'main.orders','unique order_id is 20, expected at most 0 (surplus rows)');
CREATE TABLE dw_incident_nodes (
	node TEXT NOT NULL, 
	incident INTEGER NOT NULL, 
	PRIMARY KEY (node, incident)
);
INSERT INTO "dw_incident_nodes" VALUES('main.fct_open_tickets',1);
INSERT INTO "dw_incident_nodes" VALUES('support_ops_assistant',1);
INSERT INTO "dw_incident_nodes" VALUES('main.backlog_by_region',1);
INSERT INTO "dw_incident_nodes" VALUES('emea_support_ops',1);
INSERT INTO "dw_incident_nodes" VALUES('main.sla_by_region',1);
INSERT INTO "dw_incident_nodes" VALUES('main.group_regions',1);
INSERT INTO "dw_incident_nodes" VALUES('main.stg_tickets',1);
INSERT INTO "dw_incident_nodes" VALUES('sales_report',2);
INSERT INTO "dw_incident_nodes" VALUES('main.orders',2);
INSERT INTO "dw_incident_nodes" VALUES('sales_report',3);
INSERT INTO "dw_incident_nodes" VALUES('main.orders',3);
CREATE TABLE dw_incidents (
	number INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	body TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_incidents" VALUES(1,'resolved','{"number":1,"state":"resolved","policy":{"domain":"support","autonomy":"L2","approvers":["support_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"support_dbt"}},"holding":true,"opened_at":"2026-03-02T06:00:00Z","failures":[{"table":"main.fct_open_tickets","source":"checks","window":null,"first_at":"2025-03-18T00:00:00Z","at":"2025-03-18T00:00:00Z","results":[{"check":"null_rate","outcome":"fail","value":0.3035264483627204,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"metric","outcome":"fail","value":380.0,"column":null,"name":"open_tickets","segment":"EMEA","expected":2822.4579341514,"low":2372.1249088828195,"high":3292.5559263898417,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null}],"context":[{"check":"row_count","outcome":"pass","value":7940.0,"column":null,"name":null,"segment":null,"expected":8017.0691746511,"low":6351.829265174263,"high":9900.29203947164,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"metric","outcome":"warn","value":2410.0,"column":null,"name":"open_tickets","segment":"(null)","expected":null,"low":null,"high":null,"detail":"a new segment","exact":null,"definition":"0131f1bc273b","test":null},{"check":"metric","outcome":"pass","value":3450.0,"column":null,"name":"open_tickets","segment":"AMER","expected":3476.6335931607,"low":2591.5253184661824,"high":4558.577430356758,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null},{"check":"metric","outcome":"pass","value":1700.0,"column":null,"name":"open_tickets","segment":"APAC","expected":1702.9025533153,"low":1309.3075142227171,"high":2165.7242242762436,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null}],"trails":[{"label":"null_rate region","check":"null_rate","points":[{"at":"2025-03-09T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-10T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-11T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-12T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-13T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-14T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-15T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-16T00:00:00Z","value":0.0,"outcome":"pass","low":0.0,"high":0.02},{"at":"2025-03-17T00:00:00Z","value":0.0,"outcome":"pass","low":0.0,"high":0.02},{"at":"2025-03-18T00:00:00Z","value":0.3035264483627204,"outcome":"fail","low":0.0,"high":0.02}]},{"label":"metric open_tickets [EMEA]","check":"metric","points":[{"at":"2025-03-09T00:00:00Z","value":2808.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-10T00:00:00Z","value":2840.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-11T00:00:00Z","value":2831.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-12T00:00:00Z","value":2806.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-13T00:00:00Z","value":2755.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-14T00:00:00Z","value":2756.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-15T00:00:00Z","value":2787.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-16T00:00:00Z","value":2813.0,"outcome":"pass","low":2315.7813782322855,"high":3264.3674480427508},{"at":"2025-03-17T00:00:00Z","value":2840.0,"outcome":"pass","low":2352.5341876709294,"high":3265.8320642844174},{"at":"2025-03-18T00:00:00Z","value":380.0,"outcome":"fail","low":2372.1249088828195,"high":3292.5559263898417}]}],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.fct_open_tickets","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["main.stg_tickets","main.stg_groups"],"held":true,"url":null,"note":null},{"id":"main.sla_by_region","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["main.fct_open_tickets"],"held":true,"url":null,"note":null},{"id":"main.backlog_by_region","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["main.fct_open_tickets"],"held":true,"url":null,"note":null},{"id":"emea_support_ops","kind":"dashboard","consumer":true,"owners":["support_ops"],"parents":["main.backlog_by_region","main.sla_by_region"],"held":true,"url":"https://bi.example.com/dashboards/emea-support-ops","note":"Backlog and SLA, filtered to EMEA. The next week''s shifts are planned from it."},{"id":"support_ops_assistant","kind":"agent","consumer":true,"owners":["support_ops"],"parents":["main.backlog_by_region","main.sla_by_region"],"held":true,"url":null,"note":null},{"id":"main.group_regions","kind":"seed","consumer":false,"owners":["support_analytics"],"parents":[],"held":false,"url":null,"note":null},{"id":"main.stg_tickets","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["raw.tickets","main.group_regions"],"held":false,"url":null,"note":null}],"plan":{"checks":[{"table":"main.fct_open_tickets","check":"null_rate region"},{"table":"main.fct_open_tickets","check":"metric open_tickets"}],"tables":["main.group_regions","main.stg_tickets","main.fct_open_tickets","main.backlog_by_region","main.sla_by_region"],"select":["group_regions","stg_tickets","fct_open_tickets","backlog_by_region","sla_by_region"],"full_refresh":[],"target":{"orchestrator":"airflow","name":"support_dbt"},"steps":[{"id":"diff","kind":"diff","text":"Add rows to seeds/group_regions.csv for 2 missing keys, and replace each FILL_IN with the right value. Add a not_null test on stg_tickets.region. Add a relationships test from stg_tickets.group_id to group_regions.","owners":["support_analytics"],"body":"--- a/models/staging/_staging.yml\n+++ b/models/staging/_staging.yml\n@@ -10,8 +10,15 @@\n           - not_null\n       - name: group_id\n         description: The group that the ticket is assigned to now.\n+        data_tests:\n+          - relationships:\n+              arguments:\n+                to: ref(''group_regions'')\n+                field: group_id\n       - name: region\n         description: From the group_regions seed.\n+        data_tests:\n+          - not_null\n \n   - name: stg_groups\n     description: One row per helpdesk group.\n--- a/seeds/group_regions.csv\n+++ b/seeds/group_regions.csv\n@@ -7,3 +7,5 @@\n 203,EMEA\n 301,APAC\n 302,APAC\n+204,FILL_IN\n+205,FILL_IN\n","undo":"Revert the commit, or pipe the same diff to `git apply -R`, and rebuild.","blocking":true,"signals":[{"kind":"file_changed","subject":"seeds/group_regions.csv","before":"a7492b2973479f69","fault":0},{"kind":"file_changed","subject":"models/staging/stg_tickets.sql","before":"d84b5f036b4736f1","fault":0}],"query":"","link":"","attached":false}],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":"adb909b42178e7bd"},"request":{"round":2,"asked_at":"2026-03-02T06:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"region is NULL in 2,410 rows of main.stg_tickets: its join on group_id meets 2 keys missing from the seed main.group_regions.","origins":["main.stg_tickets"],"findings":[{"kind":"missing_keys","table":"main.stg_tickets","summary":"region is NULL in 2,410 rows of main.stg_tickets: its join on group_id meets 2 keys missing from the seed main.group_regions.","evidence":["2,410 of 9,919 rows find no match in main.group_regions on tickets.group_id = group_regions.group_id.","Missing from main.group_regions: 2 keys, in 2,410 rows.","Present but excluded by a filter: 0 keys, in 0 rows.","This accounts for 2,410 of the 2,410 NULLs in main.fct_open_tickets.region.","The total holds, so rows lost their region and did not vanish: open_tickets fell by 2,442 in EMEA and rose by 2,410 in (null)."],"query":"SELECT\n  \"tickets\".\"group_id\" AS \"group_id\",\n  COUNT(*) AS affected_rows\nFROM \"warehouse\".\"raw\".\"tickets\" AS \"tickets\"\nWHERE\n  NOT EXISTS(\n    SELECT\n      1\n    FROM \"warehouse\".\"main\".\"group_regions\" AS \"group_regions\"\n    WHERE\n      \"group_regions\".\"group_id\" = \"tickets\".\"group_id\"\n  )\n  AND NOT \"tickets\".\"group_id\" IS NULL\nGROUP BY\n  1\nORDER BY\n  affected_rows DESC,\n  1 NULLS FIRST","column":"region","rows":2410,"failed_table":"main.fct_open_tickets","failed_column":"region","join":{"lookup":"main.group_regions","alias":"group_regions","keys":["group_id"],"lookup_keys":["group_id"],"outer":true,"condition":"tickets.group_id = group_regions.group_id","keys_from":"raw.tickets","output_keys":["group_id"],"root":"main.group_regions","root_keys":["group_id"],"filters":[],"filter_table":null,"filter_clause":null,"missing_rows":2410,"missing_count":2,"filtered_rows":0,"filtered_count":0,"null_key_rows":0,"missing_keys":[["204"],["205"]]},"duplicates":null,"absorbed":[],"segment":"EMEA","dependents":[]}],"ruled_out":[],"changes":["No model, macro or seed has changed since the last good build (2025-03-17 00:00 UTC).","raw.tickets went from 10,082 to 9,919 rows.","raw.groups went from 8 to 10 rows."],"precedents":[],"queries":18},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"support_lead","identity":"signed_in"},"at":"2026-03-02T06:00:00Z","plan":"cd593a1912091817","round":2,"reason":"Both are in EMEA.","once":null}],"steps_done":[{"step":"diff","body_digest":"dbcfd50c75c1964f","person":{"name":"dw-gate","identity":"service"},"at":"2026-03-02T06:00:00Z"}],"rebuilds":[{"incident":"INC-1","attempt":1,"run_id":"dw__INC-1__cd593a1912091817__1","target":{"orchestrator":"airflow","name":"support_dbt"},"plan":"cd593a1912091817","tables":["main.group_regions","main.stg_tickets","main.fct_open_tickets","main.backlog_by_region","main.sla_by_region"],"select":["group_regions","stg_tickets","fct_open_tickets","backlog_by_region","sla_by_region"],"full_refresh":[],"approvers":["support_lead"],"at":"2025-03-18T00:00:00Z","windows":[],"claimed_at":"2026-03-02T06:00:00Z","launched":false,"url":null,"finished_at":"2026-03-02T06:00:00Z","succeeded":true,"detail":""}],"verifications":[{"at":"2026-03-02T06:00:00Z","outcome":"pass","results":[{"table":"main.fct_open_tickets","result":{"check":"null_rate","outcome":"pass","value":0.0,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null}},{"table":"main.fct_open_tickets","result":{"check":"metric","outcome":"pass","value":2790.0,"column":null,"name":"open_tickets","segment":"EMEA","expected":2822.4579341514,"low":2372.1249088828195,"high":3292.5559263898417,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null}}]}],"closed_at":"2026-03-02T06:00:00Z"}');
INSERT INTO "dw_incidents" VALUES(2,'accepted','{"number":2,"state":"accepted","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-10T06:00:00Z","failures":[{"table":"main.orders","source":"checks","window":null,"first_at":"2026-03-10T06:00:00Z","at":"2026-03-10T06:00:00Z","results":[{"check":"row_count","outcome":"fail","value":2000.0,"column":null,"name":null,"segment":null,"expected":1000.0,"low":874.9999999999998,"high":1124.9999999999998,"detail":"the last 8 runs","exact":null,"definition":"","test":null}],"context":[],"trails":[{"label":"row_count","check":"row_count","points":[{"at":"2026-03-02T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-03T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-04T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-05T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-06T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-07T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-08T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-09T06:00:00Z","value":1000.0,"outcome":"pass","low":874.9999999999998,"high":1124.9999999999998},{"at":"2026-03-10T06:00:00Z","value":2000.0,"outcome":"fail","low":874.9999999999998,"high":1124.9999999999998}]}],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.orders","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"sales_report","kind":"dashboard","consumer":true,"owners":["sales_ops"],"parents":["main.orders"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.orders","check":"row_count"}],"tables":["main.orders"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-10T06:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.orders. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"accept","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-10T06:00:00Z","plan":"58fe8e0a56c04b32","round":1,"reason":"","once":null}],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":"2026-03-10T06:00:00Z"}');
INSERT INTO "dw_incidents" VALUES(3,'approved','{"number":3,"state":"approved","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-15T06:00:00Z","failures":[{"table":"main.orders","source":"checks","window":null,"first_at":"2026-03-15T06:00:00Z","at":"2026-03-15T06:00:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"order_id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null}],"context":[{"check":"row_count","outcome":"pass","value":2020.0,"column":null,"name":null,"segment":null,"expected":2000.0,"low":1749.9999999999993,"high":2249.999999999999,"detail":"the last 13 runs","exact":null,"definition":"","test":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.orders","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"sales_report","kind":"dashboard","consumer":true,"owners":["sales_ops"],"parents":["main.orders"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.orders","check":"unique order_id"}],"tables":["main.orders"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-15T06:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.orders. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-15T06:00:00Z","plan":"2489241258d82610","round":1,"reason":"","once":null}],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":null}');
CREATE TABLE dw_observations (
	table_number INTEGER NOT NULL, 
	at BIGINT NOT NULL, 
	series_number INTEGER NOT NULL, 
	value FLOAT NOT NULL, 
	outcome TEXT NOT NULL, 
	low FLOAT, 
	high FLOAT, 
	PRIMARY KEY (table_number, at, series_number)
)
 WITHOUT ROWID

;
INSERT INTO "dw_observations" VALUES(1,1741478400000000,1,8015.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,11,3480.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,12,1727.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741478400000000,13,2808.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,1,8096.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,11,3509.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,12,1747.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741564800000000,13,2840.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,1,7959.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,11,3406.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,12,1722.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741651200000000,13,2831.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,1,7851.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,11,3348.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,12,1697.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741737600000000,13,2806.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,1,7822.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,11,3386.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,12,1681.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741824000000000,13,2755.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,1,7770.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,11,3391.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,12,1623.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741910400000000,13,2756.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,1,7787.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,2,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,3,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,4,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,5,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,6,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,7,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,8,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,9,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,10,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,11,3330.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,12,1670.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1741996800000000,13,2787.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,1,7991.0,'pass',6.64438771910916238993e+03,8.80429170013818111328e+03);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,2,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,3,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,4,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,5,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,6,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,7,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,8,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,9,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,10,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,11,3512.0,'pass',2.65397775690391608794e+03,4.17591490746516501514e+03);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,12,1666.0,'pass',1.33785761489099354543e+03,1.9225703274640252402e+03);
INSERT INTO "dw_observations" VALUES(1,1742083200000000,13,2813.0,'pass',2.31578137823228553319e+03,3.26436744804275076592e+03);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,1,8103.0,'pass',6.35303476646412855185e+03,9.60660982294847235613e+03);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,2,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,3,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,4,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,5,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,6,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,7,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,8,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,9,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,10,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,11,3523.0,'pass',2.59529321304422228413e+03,4.39093897581908640869e+03);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,12,1740.0,'pass',1.29669866057399394776e+03,2.09557252562718213085e+03);
INSERT INTO "dw_observations" VALUES(1,1742169600000000,13,2840.0,'pass',2.35253418767092944106e+03,3.26583206428441735627e+03);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,1,7940.0,'pass',6.35182926517426312777e+03,9900.29203947164);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,2,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,3,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,4,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,5,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,6,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,7,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,8,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,9,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,10,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,11,3450.0,'pass',2.59152531846618239806e+03,4.55857743035675775896e+03);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,12,1700.0,'pass',1.30930751422271714548e+03,2.16572422427624360356e+03);
INSERT INTO "dw_observations" VALUES(1,1742256000000000,13,2790.0,'pass',2.37212490888281945437e+03,3.29255592638984171576e+03);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772431200000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772517600000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772604000000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772690400000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772690400000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772690400000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772690400000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772690400000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772776800000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772776800000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772776800000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772776800000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772776800000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772863200000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772863200000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772863200000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772863200000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772863200000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772949600000000,15,1000.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772949600000000,16,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772949600000000,17,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772949600000000,18,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1772949600000000,19,0.0,'learning',NULL,NULL);
INSERT INTO "dw_observations" VALUES(2,1773036000000000,15,1000.0,'pass',8.74999999999999772664e+02,1.12499999999999977264e+03);
INSERT INTO "dw_observations" VALUES(2,1773036000000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773036000000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773036000000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773036000000000,19,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773122400000000,15,2000.0,'accepted',8.74999999999999772664e+02,1.12499999999999977264e+03);
INSERT INTO "dw_observations" VALUES(2,1773122400000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773122400000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773122400000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773122400000000,19,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773208800000000,15,2000.0,'pass',1.7499999999999993179e+03,2.24999999999999909057e+03);
INSERT INTO "dw_observations" VALUES(2,1773208800000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773208800000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773208800000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773208800000000,19,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773295200000000,15,2000.0,'pass',1.7499999999999993179e+03,2.24999999999999909057e+03);
INSERT INTO "dw_observations" VALUES(2,1773295200000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773295200000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773295200000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773295200000000,19,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773381600000000,15,2000.0,'pass',1.7499999999999993179e+03,2.24999999999999909057e+03);
INSERT INTO "dw_observations" VALUES(2,1773381600000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773381600000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773381600000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773381600000000,19,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773468000000000,15,2000.0,'pass',1.7499999999999993179e+03,2.24999999999999909057e+03);
INSERT INTO "dw_observations" VALUES(2,1773468000000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773468000000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773468000000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773468000000000,19,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773554400000000,15,2020.0,'pass',1.7499999999999993179e+03,2.24999999999999909057e+03);
INSERT INTO "dw_observations" VALUES(2,1773554400000000,16,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773554400000000,17,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773554400000000,18,0.0,'pass',0.0,0.02);
INSERT INTO "dw_observations" VALUES(2,1773554400000000,19,0.0,'pass',0.0,0.02);
CREATE TABLE dw_outbox (
	number INTEGER NOT NULL, 
	route TEXT NOT NULL, 
	event_seq BIGINT NOT NULL, 
	state TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	due_at BIGINT NOT NULL, 
	detail TEXT, 
	PRIMARY KEY (number)
);
CREATE TABLE dw_runs (
	table_id TEXT NOT NULL, 
	source TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	checked_at BIGINT NOT NULL, 
	outcome TEXT NOT NULL, 
	body TEXT, 
	PRIMARY KEY (table_id, source, at)
);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741478400000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741564800000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741651200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741737600000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741824000000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741910400000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1741996800000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1742083200000000,1772431200000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1742169600000000,1772431200000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1742256000000000,1772431200000000,'pass','{"table":"main.fct_open_tickets","at":"2025-03-18T00:00:00Z","checked_at":"2026-03-02T06:00:00Z","results":[{"check":"row_count","outcome":"pass","value":7940.0,"column":null,"name":null,"segment":null,"expected":8017.0691746511,"low":6351.829265174263,"high":9900.29203947164,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"pass","value":0.0,"column":"ticket_id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"freshness","outcome":"pass","value":62.0,"column":"updated_at","name":null,"segment":null,"expected":null,"low":null,"high":86400.0,"detail":"","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"ticket_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"group_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"group_name","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"status","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"priority","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"created_at","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"updated_at","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"age_hours","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null},{"check":"metric","outcome":"pass","value":3450.0,"column":null,"name":"open_tickets","segment":"AMER","expected":3476.6335931607,"low":2591.5253184661824,"high":4558.577430356758,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null},{"check":"metric","outcome":"pass","value":1700.0,"column":null,"name":"open_tickets","segment":"APAC","expected":1702.9025533153,"low":1309.3075142227171,"high":2165.7242242762436,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null},{"check":"metric","outcome":"pass","value":2790.0,"column":null,"name":"open_tickets","segment":"EMEA","expected":2822.4579341514,"low":2372.1249088828195,"high":3292.5559263898417,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null}],"source":"checks","window":null,"settings":null}');
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772431200000000,1772431200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772517600000000,1772517600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772604000000000,1772604000000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772690400000000,1772690400000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772776800000000,1772776800000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772863200000000,1772863200000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1772949600000000,1772949600000000,'learning',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773036000000000,1773036000000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773122400000000,1773122400000000,'fail',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773208800000000,1773208800000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773295200000000,1773295200000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773381600000000,1773381600000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773468000000000,1773468000000000,'pass',NULL);
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773554400000000,1773554400000000,'fail','{"table":"main.orders","at":"2026-03-15T06:00:00Z","checked_at":"2026-03-15T06:00:00Z","results":[{"check":"row_count","outcome":"pass","value":2020.0,"column":null,"name":null,"segment":null,"expected":2000.0,"low":1749.9999999999993,"high":2249.999999999999,"detail":"the last 13 runs","exact":null,"definition":"","test":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null},{"check":"unique","outcome":"fail","value":20.0,"column":"order_id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"order_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"store_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"amount","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null}],"source":"checks","window":null,"settings":null}');
CREATE TABLE dw_series (
	number INTEGER NOT NULL, 
	table_number INTEGER NOT NULL, 
	check_kind TEXT NOT NULL, 
	subject TEXT NOT NULL, 
	segment TEXT, 
	definition TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_series" VALUES(1,1,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(2,1,'null_rate','ticket_id',NULL,'');
INSERT INTO "dw_series" VALUES(3,1,'null_rate','group_id',NULL,'');
INSERT INTO "dw_series" VALUES(4,1,'null_rate','group_name',NULL,'');
INSERT INTO "dw_series" VALUES(5,1,'null_rate','region',NULL,'');
INSERT INTO "dw_series" VALUES(6,1,'null_rate','status',NULL,'');
INSERT INTO "dw_series" VALUES(7,1,'null_rate','priority',NULL,'');
INSERT INTO "dw_series" VALUES(8,1,'null_rate','created_at',NULL,'');
INSERT INTO "dw_series" VALUES(9,1,'null_rate','updated_at',NULL,'');
INSERT INTO "dw_series" VALUES(10,1,'null_rate','age_hours',NULL,'');
INSERT INTO "dw_series" VALUES(11,1,'metric','open_tickets','AMER','0131f1bc273b');
INSERT INTO "dw_series" VALUES(12,1,'metric','open_tickets','APAC','0131f1bc273b');
INSERT INTO "dw_series" VALUES(13,1,'metric','open_tickets','EMEA','0131f1bc273b');
INSERT INTO "dw_series" VALUES(14,1,'metric','open_tickets','(null)','0131f1bc273b');
INSERT INTO "dw_series" VALUES(15,2,'row_count','',NULL,'');
INSERT INTO "dw_series" VALUES(16,2,'null_rate','order_id',NULL,'');
INSERT INTO "dw_series" VALUES(17,2,'null_rate','store_id',NULL,'');
INSERT INTO "dw_series" VALUES(18,2,'null_rate','region',NULL,'');
INSERT INTO "dw_series" VALUES(19,2,'null_rate','amount',NULL,'');
CREATE TABLE dw_tables (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	relation TEXT NOT NULL, 
	learned TEXT, 
	learned_if_accepted TEXT, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_tables" VALUES(1,'main.fct_open_tickets','"warehouse"."main"."fct_open_tickets"','{"schema":[{"name":"ticket_id","type":"BIGINT"},{"name":"group_id","type":"INTEGER"},{"name":"group_name","type":"VARCHAR"},{"name":"region","type":"VARCHAR"},{"name":"status","type":"VARCHAR"},{"name":"priority","type":"VARCHAR"},{"name":"created_at","type":"TIMESTAMP"},{"name":"updated_at","type":"TIMESTAMP"},{"name":"age_hours","type":"BIGINT"}],"keys":[],"not_keys":[],"arrivals":[]}','{"schema":[{"name":"ticket_id","type":"BIGINT"},{"name":"group_id","type":"INTEGER"},{"name":"group_name","type":"VARCHAR"},{"name":"region","type":"VARCHAR"},{"name":"status","type":"VARCHAR"},{"name":"priority","type":"VARCHAR"},{"name":"created_at","type":"TIMESTAMP"},{"name":"updated_at","type":"TIMESTAMP"},{"name":"age_hours","type":"BIGINT"}],"keys":[],"not_keys":[],"arrivals":[]}');
INSERT INTO "dw_tables" VALUES(2,'main.orders','"shop"."main"."orders"','{"schema":[{"name":"order_id","type":"BIGINT"},{"name":"store_id","type":"BIGINT"},{"name":"region","type":"VARCHAR"},{"name":"amount","type":"INTEGER"}],"keys":["order_id"],"not_keys":["store_id"],"arrivals":[]}','{"schema":[{"name":"order_id","type":"BIGINT"},{"name":"store_id","type":"BIGINT"},{"name":"region","type":"VARCHAR"},{"name":"amount","type":"INTEGER"}],"keys":[],"not_keys":["order_id","store_id"],"arrivals":[]}');
CREATE TABLE dw_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT dw_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "dw_version" VALUES('0001');
CREATE UNIQUE INDEX ix_dw_tables_id ON dw_tables (id);
CREATE INDEX ix_dw_series_table_number ON dw_series (table_number);
CREATE INDEX ix_dw_incidents_state ON dw_incidents (state);
CREATE INDEX ix_dw_incident_nodes_incident ON dw_incident_nodes (incident);
CREATE INDEX ix_dw_holds_cause ON dw_holds (cause);
CREATE INDEX ix_dw_events_kind ON dw_events (kind);
CREATE INDEX ix_dw_events_incident ON dw_events (incident);
CREATE INDEX ix_dw_outbox_state ON dw_outbox (state);
COMMIT;
