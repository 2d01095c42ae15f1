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
INSERT INTO "dw_events" VALUES(1,1772431200000000,'domain_rules',NULL,'dw-gate','Domain support is at L2, decided by support_lead.','{"approvers": ["support_lead"], "autonomy": "L2", "domain": "support", "warehouse": 1}','c9e430a5bd380ad489b809eb28730af0238b150c681aa85b739914d73f027bab');
INSERT INTO "dw_events" VALUES(2,1772431200000000,'opened','INC-1','dw-gate','main.fct_open_tickets failed: null_rate region is 30.4%, expected 0.0% to 2.0% (the last 9 runs), and 1 more.','{"holding": true, "reached": ["main.fct_open_tickets", "main.sla_by_region", "main.backlog_by_region", "emea_support_ops", "support_ops_assistant"]}','1a28f8b5916c20415d5694f063dd0dd8cf75bad7d6f68281b8a21296d124191b');
INSERT INTO "dw_events" VALUES(3,1772431200000000,'plan_proposed','INC-1','dw-gate','Plan 18a2dbdd5d42bddc proposed.','{"asks_again": false, "plan": "18a2dbdd5d42bddc", "record": "f16a425d82943212842021a998c60d0874bb3ae671a3037c8ccb2fb3b5d22e4b"}','5809807ccac91ead402ba80e3ace9000a6f7739e1bd9eed86cb39d18246b80a3');
INSERT INTO "dw_events" VALUES(4,1772431200000000,'diagnosed','INC-1','dw-gate','region is NULL in 2,410 rows of main.stg_tickets: its join on group_id meets 2 keys missing from the seed main.group_regions.','{}','a931fb7ea84793f860ee5dac81af3b8ee265a510753bb27ff72b25fdb4d79777');
INSERT INTO "dw_events" VALUES(5,1772431200000000,'plan_proposed','INC-1','dw-gate','Plan cd593a1912091817 proposed.','{"asks_again": false, "plan": "cd593a1912091817", "record": "10ad859935c707333a152950839bd47aa1918da585c1fbd3a9ec3fd629b0a452"}','dce671cc44caf0d140b1f9f2cb9c5ff5571706a281b57eb524663d39501ba684');
INSERT INTO "dw_events" VALUES(6,1772431200000000,'table_noted',NULL,'support_lead','support_lead noted on main.fct_open_tickets: Ask support.','{"identity": "signed_in", "note": "Ask support.", "table": "main.fct_open_tickets", "warehouse": 1}','f18504fcdd4ff9243a97845c2eaa74f5e9c783a32a1010d5d469635bf5dc92eb');
INSERT INTO "dw_events" VALUES(7,1772431200000000,'approved','INC-1','support_lead','support_lead (signed in) approved plan cd593a1912091817: Both are in EMEA.','{"decision": "approve", "identity": "signed_in", "plan": "cd593a1912091817", "reason": "Both are in EMEA.", "record": "c94d66a749d6f19366424ceccfd7a584de707001c833400d1d4be63643c7895d"}','90ce6a1040c0f3f0166b0c62f8c5daeffcf6eca9168eeaf68136cada85d7b7e7');
INSERT INTO "dw_events" VALUES(8,1772431200000000,'step_done','INC-1','dw-gate','Step diff was seen to be done.','{"step": "diff"}','4660c5054489590ee58b1c341e5c6c1541e7c96eed213d66086fc275d8065ed2');
INSERT INTO "dw_events" VALUES(9,1772431200000000,'rebuild_queued','INC-1','dw-gate','Rebuild dw__INC-1__cd593a1912091817__1 queued for Airflow DAG support_dbt.','{"automatic": false, "record": "768fb0c1175f96f18f7a4e2b5a84af5c4205c6b66ef45fe9c8a087d68810b0e5", "run_id": "dw__INC-1__cd593a1912091817__1"}','4738eaa61e7c2209d46044ab82c93ab6595cf1f0597764632abf018a23fc5c99');
INSERT INTO "dw_events" VALUES(10,1772431200000000,'rebuild_finished','INC-1','dw-gate','Rebuild dw__INC-1__cd593a1912091817__1 finished.','{"record": "b66c9b3c0cf0506fd7c48d48be587d37e44329e8581518f878a9ad351fe1a550", "run_id": "dw__INC-1__cd593a1912091817__1", "succeeded": true}','08b73985a9cf5b54c1184438e16dfdafd6e94ab858d46de9c1ac4fa39b9ff6cd');
INSERT INTO "dw_events" VALUES(11,1772431200000000,'resolved','INC-1','dw-gate','Verified: the checks pass again, and the hold has ended.','{"record": "7ab4564414dd53aac738869d27b4e5dac72a8a0eb735a4628097cc5fba7f263b"}','293f116554bc2b4a659fc322b5c6d3a33bccdcdeb67eddbdd908436c18551468');
INSERT INTO "dw_events" VALUES(12,1772431200000000,'receipt_issued','INC-1','dw-gate','A receipt was issued.','{"head": [11, "293f116554bc2b4a659fc322b5c6d3a33bccdcdeb67eddbdd908436c18551468"], "sha256": {"html": "6a3a1a1b992c0ee6ef72a41c0898aba56845373b8ddac7ad81340fc83d609414", "json": "836c75a61ecf540bcafc1267630d41ee4acfe5fbb8f1116e954cc3a8fcd93148", "md": "37abce38d72014a184ddba1235534d9a0230b14be5adc3874d72661bf1c75338"}}','5f62521b2291d774f54d13701346daf229525b8fa4ecbd76b95fdfb7168755db');
INSERT INTO "dw_events" VALUES(13,1772431200000000,'domain_rules',NULL,'dw-gate','Domain sales is at L2, decided by sales_lead.','{"approvers": ["sales_lead"], "autonomy": "L2", "domain": "sales", "warehouse": 2}','66ade97d1699383dc9632e1a8115acd4322e49f7e2a1064744375664e8c8f7d6');
INSERT INTO "dw_events" VALUES(14,1773122400000000,'opened','INC-2','dw-gate','main.orders failed: row_count is 2,000, expected 875 to 1,125 (the last 8 runs).','{"holding": true, "reached": ["main.orders", "sales_report"]}','d75841a639cdb06cd0658b1369aab077c7ad5a648f77bce8d88ea01144dd5d97');
INSERT INTO "dw_events" VALUES(15,1773122400000000,'plan_proposed','INC-2','dw-gate','Plan 58fe8e0a56c04b32 proposed.','{"asks_again": false, "plan": "58fe8e0a56c04b32", "record": "68c22813190281275cc086eede221141b605bec933020783329fea9ceb227e27"}','14ea64be05d878304975478cd0f650e4d589f346672fabf4e27f5422ed439d5b');
INSERT INTO "dw_events" VALUES(16,1773122400000000,'diagnosed','INC-2','dw-gate','Cause not found.','{"record": "8b2a54b6f61edf6179a8cd7318bf510de8d0e3946e2573a059d92a2ee0a234f8"}','09642e876b0e6544f0a2d366a616a6a6e1ac8e4b9b000eb8a9f8073afc6b776e');
INSERT INTO "dw_events" VALUES(17,1773122400000000,'accepted','INC-2','sales_lead','sales_lead (self-asserted) accepted the data.','{"decision": "accept", "identity": "self_asserted", "plan": "58fe8e0a56c04b32", "reason": "", "record": "e67befae0d9bb77b6c2f2a7e93d4f6ab8ade34f6159cfcd07a157277ae22ff26"}','dd4848bb5b5fc75411d5b2923a55e658481a80743dcec713b08a07ed3a831f34');
INSERT INTO "dw_events" VALUES(18,1773554400000000,'opened','INC-3','dw-gate','main.orders failed: unique order_id is 20, expected at most 0 (surplus rows).','{"holding": true, "reached": ["main.orders", "sales_report"]}','8828ab7f4d408cbedabf713ceceea623bf6c1fd66e643d2b426aed92d061bde7');
INSERT INTO "dw_events" VALUES(19,1773554400000000,'plan_proposed','INC-3','dw-gate','Plan 2489241258d82610 proposed.','{"asks_again": false, "plan": "2489241258d82610", "record": "35fe1ceca5d869302d1063c0a7c0d8ebfae9256228e4723b1fec40ba602f48b2"}','4aa252b48987ebc45a402d5f093eb823ddf69b43e13f135b1ba124c46fd57fb1');
INSERT INTO "dw_events" VALUES(20,1773554400000000,'diagnosed','INC-3','dw-gate','Cause not found.','{"record": "f5772756a898be89737d00617c72f1e70415267636db6bc1ea0a49582b127692"}','14dce5b830125bd90c13060d949aba03b91680b820bec154642cc77d3e919a0c');
INSERT INTO "dw_events" VALUES(21,1773554400000000,'approved','INC-3','sales_lead','sales_lead (self-asserted) approved plan 2489241258d82610.','{"decision": "approve", "identity": "self_asserted", "plan": "2489241258d82610", "reason": "", "record": "68060e77a2f4e0c24c6071296243b923a2f243830a5f5115c1808303643b5668"}','42198ccb65302f82023f0d14aa0b6d38f1823f170dae6fb72c832685a27b83ec');
CREATE TABLE dw_facts (
	name TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "dw_facts" VALUES('label key','"2b8c3e4d7654fec8bb728de241c040c5b674a9f3ccf2b075a0ea167361262715"');
INSERT INTO "dw_facts" VALUES('rules support','"{\"domain\":\"support\",\"autonomy\":\"L2\",\"approvers\":[\"support_lead\"],\"required_approvals\":1,\"remind_every\":null,\"expires_after\":\"P1D\",\"escalate_to\":[],\"allow_self_approval\":false,\"allow_self_asserted\":true,\"automatic\":[],\"earned_after\":3,\"propose_keys\":true,\"services\":[],\"target\":{\"orchestrator\":\"airflow\",\"name\":\"support_dbt\"}}"');
INSERT INTO "dw_facts" VALUES('layout main.fct_open_tickets','{"column": "created_at", "reason": "it is the likeliest of the table''s times", "unfit": []}');
INSERT INTO "dw_facts" VALUES('verified support rerun','1');
INSERT INTO "dw_facts" VALUES('good build main.fct_open_tickets','{"at": "2025-03-18T00:00:00Z", "checked_at": "2026-03-02T06:00:00Z", "versions": {"model.support.fct_open_tickets": "633830b2327b", "model.support.stg_tickets": "0089d51c2df0", "model.support.stg_groups": "d977ec4ebf82", "seed.support.group_regions": "6c05237a1f87"}, "source": "checks"}');
INSERT INTO "dw_facts" VALUES('source raw.tickets','{"counts": [["2025-03-09T00:00:00Z", 9994], ["2025-03-10T00:00:00Z", 10075], ["2025-03-11T00:00:00Z", 9938], ["2025-03-12T00:00:00Z", 9830], ["2025-03-13T00:00:00Z", 9801], ["2025-03-14T00:00:00Z", 9749], ["2025-03-15T00:00:00Z", 9766], ["2025-03-16T00:00:00Z", 9970], ["2025-03-17T00:00:00Z", 10082], ["2025-03-18T00:00:00Z", 9919]], "shapes": [["2025-03-09T00:00:00Z", [{"name": "id", "type": "BIGINT"}, {"name": "group_id", "type": "INTEGER"}, {"name": "status", "type": "VARCHAR"}, {"name": "priority", "type": "VARCHAR"}, {"name": "created_at", "type": "TIMESTAMP"}, {"name": "updated_at", "type": "TIMESTAMP"}, {"name": "loaded_at", "type": "TIMESTAMP"}]]], "seen_at": "2025-03-18T00:00:00Z"}');
INSERT INTO "dw_facts" VALUES('source main.group_regions','{"counts": [["2025-03-09T00:00:00Z", 8], ["2025-03-10T00:00:00Z", 8], ["2025-03-11T00:00:00Z", 8], ["2025-03-12T00:00:00Z", 8], ["2025-03-13T00:00:00Z", 8], ["2025-03-14T00:00:00Z", 8], ["2025-03-15T00:00:00Z", 8], ["2025-03-16T00:00:00Z", 8], ["2025-03-17T00:00:00Z", 8], ["2025-03-18T00:00:00Z", 10]], "shapes": [["2025-03-09T00:00:00Z", [{"name": "group_id", "type": "INTEGER"}, {"name": "region", "type": "VARCHAR"}]]], "seen_at": "2025-03-18T00:00:00Z"}');
INSERT INTO "dw_facts" VALUES('source raw.groups','{"counts": [["2025-03-09T00:00:00Z", 8], ["2025-03-10T00:00:00Z", 8], ["2025-03-11T00:00:00Z", 8], ["2025-03-12T00:00:00Z", 8], ["2025-03-13T00:00:00Z", 8], ["2025-03-14T00:00:00Z", 8], ["2025-03-15T00:00:00Z", 8], ["2025-03-16T00:00:00Z", 8], ["2025-03-17T00:00:00Z", 8], ["2025-03-18T00:00:00Z", 10]], "shapes": [["2025-03-09T00:00:00Z", [{"name": "id", "type": "INTEGER"}, {"name": "name", "type": "VARCHAR"}]]], "seen_at": "2025-03-18T00:00:00Z"}');
INSERT INTO "dw_facts" VALUES('rules sales','"{\"domain\":\"sales\",\"autonomy\":\"L2\",\"approvers\":[\"sales_lead\"],\"required_approvals\":1,\"remind_every\":null,\"expires_after\":\"P1D\",\"escalate_to\":[],\"allow_self_approval\":false,\"allow_self_asserted\":true,\"automatic\":[],\"earned_after\":3,\"propose_keys\":true,\"services\":[],\"target\":{\"orchestrator\":\"airflow\",\"name\":\"build_shop\"}}"');
INSERT INTO "dw_facts" VALUES('layout main.orders','{"column": null, "reason": "the table has no time column", "unfit": []}');
INSERT INTO "dw_facts" VALUES('audit_head','[21, "42198ccb65302f82023f0d14aa0b6d38f1823f170dae6fb72c832685a27b83ec"]');
CREATE TABLE dw_holds (
	node TEXT NOT NULL, 
	cause TEXT NOT NULL, 
	incident INTEGER, 
	table_id TEXT NOT NULL, 
	detail TEXT NOT NULL, warehouse INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (node, cause)
);
INSERT INTO "dw_holds" VALUES('sales_report','INC-3',3,'main.orders','unique order_id is 20, expected at most 0 (surplus rows)',2);
INSERT INTO "dw_holds" VALUES('main.orders','INC-3',3,'main.orders','unique order_id is 20, expected at most 0 (surplus rows)',2);
CREATE TABLE dw_incident_nodes (
	node TEXT NOT NULL, 
	incident INTEGER NOT NULL, 
	PRIMARY KEY (node, incident)
);
INSERT INTO "dw_incident_nodes" VALUES('main.fct_open_tickets',1);
INSERT INTO "dw_incident_nodes" VALUES('main.backlog_by_region',1);
INSERT INTO "dw_incident_nodes" VALUES('support_ops_assistant',1);
INSERT INTO "dw_incident_nodes" VALUES('main.sla_by_region',1);
INSERT INTO "dw_incident_nodes" VALUES('emea_support_ops',1);
INSERT INTO "dw_incident_nodes" VALUES('main.stg_tickets',1);
INSERT INTO "dw_incident_nodes" VALUES('main.group_regions',1);
INSERT INTO "dw_incident_nodes" VALUES('sales_report',2);
INSERT INTO "dw_incident_nodes" VALUES('main.orders',2);
INSERT INTO "dw_incident_nodes" VALUES('sales_report',3);
INSERT INTO "dw_incident_nodes" VALUES('main.orders',3);
CREATE TABLE dw_incidents (
	number INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	body TEXT NOT NULL, warehouse INTEGER DEFAULT '0' NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_incidents" VALUES(1,'resolved','{"number":1,"state":"resolved","policy":{"domain":"support","autonomy":"L2","approvers":["support_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"support_dbt"}},"holding":true,"opened_at":"2026-03-02T06:00:00Z","failures":[{"table":"main.fct_open_tickets","source":"checks","window":null,"first_at":"2025-03-18T00:00:00Z","at":"2025-03-18T00:00:00Z","results":[{"check":"null_rate","outcome":"fail","value":0.3035264483627204,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"metric","outcome":"fail","value":380.0,"column":null,"name":"open_tickets","segment":"EMEA","expected":2822.4579341514,"low":2372.1249088828195,"high":3292.5559263898417,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null}],"context":[{"check":"row_count","outcome":"pass","value":7940.0,"column":null,"name":null,"segment":null,"expected":8017.0691746511,"low":6351.829265174263,"high":9900.29203947164,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"metric","outcome":"warn","value":2410.0,"column":null,"name":"open_tickets","segment":"(null)","expected":null,"low":null,"high":null,"detail":"a new segment","exact":null,"definition":"0131f1bc273b","test":null,"query":null},{"check":"metric","outcome":"pass","value":3450.0,"column":null,"name":"open_tickets","segment":"AMER","expected":3476.6335931607,"low":2591.5253184661824,"high":4558.577430356758,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null},{"check":"metric","outcome":"pass","value":1700.0,"column":null,"name":"open_tickets","segment":"APAC","expected":1702.9025533153,"low":1309.3075142227171,"high":2165.7242242762436,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null}],"trails":[{"label":"null_rate region","check":"null_rate","points":[{"at":"2025-03-09T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-10T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-11T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-12T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-13T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-14T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-15T00:00:00Z","value":0.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-16T00:00:00Z","value":0.0,"outcome":"pass","low":0.0,"high":0.02},{"at":"2025-03-17T00:00:00Z","value":0.0,"outcome":"pass","low":0.0,"high":0.02},{"at":"2025-03-18T00:00:00Z","value":0.3035264483627204,"outcome":"fail","low":0.0,"high":0.02}]},{"label":"metric open_tickets [EMEA]","check":"metric","points":[{"at":"2025-03-09T00:00:00Z","value":2808.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-10T00:00:00Z","value":2840.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-11T00:00:00Z","value":2831.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-12T00:00:00Z","value":2806.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-13T00:00:00Z","value":2755.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-14T00:00:00Z","value":2756.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-15T00:00:00Z","value":2787.0,"outcome":"learning","low":null,"high":null},{"at":"2025-03-16T00:00:00Z","value":2813.0,"outcome":"pass","low":2315.7813782322855,"high":3264.3674480427508},{"at":"2025-03-17T00:00:00Z","value":2840.0,"outcome":"pass","low":2352.5341876709294,"high":3265.8320642844174},{"at":"2025-03-18T00:00:00Z","value":380.0,"outcome":"fail","low":2372.1249088828195,"high":3292.5559263898417}]}],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.fct_open_tickets","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["main.stg_tickets","main.stg_groups"],"held":true,"url":null,"note":null},{"id":"main.sla_by_region","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["main.fct_open_tickets"],"held":true,"url":null,"note":null},{"id":"main.backlog_by_region","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["main.fct_open_tickets"],"held":true,"url":null,"note":null},{"id":"emea_support_ops","kind":"dashboard","consumer":true,"owners":["support_ops"],"parents":["main.backlog_by_region","main.sla_by_region"],"held":true,"url":"https://bi.example.com/dashboards/emea-support-ops","note":"Backlog and SLA, filtered to EMEA. The next week''s shifts are planned from it."},{"id":"support_ops_assistant","kind":"agent","consumer":true,"owners":["support_ops"],"parents":["main.backlog_by_region","main.sla_by_region"],"held":true,"url":null,"note":null},{"id":"main.group_regions","kind":"seed","consumer":false,"owners":["support_analytics"],"parents":[],"held":false,"url":null,"note":null},{"id":"main.stg_tickets","kind":"model","consumer":false,"owners":["support_analytics"],"parents":["raw.tickets","main.group_regions"],"held":false,"url":null,"note":null}],"plan":{"checks":[{"table":"main.fct_open_tickets","check":"null_rate region"},{"table":"main.fct_open_tickets","check":"metric open_tickets"}],"tables":["main.group_regions","main.stg_tickets","main.fct_open_tickets","main.backlog_by_region","main.sla_by_region"],"select":["group_regions","stg_tickets","fct_open_tickets","backlog_by_region","sla_by_region"],"full_refresh":[],"target":{"orchestrator":"airflow","name":"support_dbt"},"steps":[{"id":"diff","kind":"diff","text":"Add rows to seeds/group_regions.csv for 2 missing keys, and replace each FILL_IN with the right value. Add a not_null test on stg_tickets.region. Add a relationships test from stg_tickets.group_id to group_regions.","owners":["support_analytics"],"body":"--- a/models/staging/_staging.yml\n+++ b/models/staging/_staging.yml\n@@ -10,8 +10,15 @@\n           - not_null\n       - name: group_id\n         description: The group that the ticket is assigned to now.\n+        data_tests:\n+          - relationships:\n+              arguments:\n+                to: ref(''group_regions'')\n+                field: group_id\n       - name: region\n         description: From the group_regions seed.\n+        data_tests:\n+          - not_null\n \n   - name: stg_groups\n     description: One row per helpdesk group.\n--- a/seeds/group_regions.csv\n+++ b/seeds/group_regions.csv\n@@ -7,3 +7,5 @@\n 203,EMEA\n 301,APAC\n 302,APAC\n+204,FILL_IN\n+205,FILL_IN\n","undo":"Revert the commit, or pipe the same diff to `git apply -R`, and rebuild.","blocking":true,"signals":[{"kind":"file_changed","subject":"seeds/group_regions.csv","before":"a7492b2973479f69","fault":0},{"kind":"file_changed","subject":"models/staging/stg_tickets.sql","before":"d84b5f036b4736f1","fault":0}],"query":"","link":"","attached":false}],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":"adb909b42178e7bd"},"request":{"round":2,"asked_at":"2026-03-02T06:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"region is NULL in 2,410 rows of main.stg_tickets: its join on group_id meets 2 keys missing from the seed main.group_regions.","origins":["main.stg_tickets"],"findings":[{"kind":"missing_keys","table":"main.stg_tickets","summary":"region is NULL in 2,410 rows of main.stg_tickets: its join on group_id meets 2 keys missing from the seed main.group_regions.","evidence":["2,410 of 9,919 rows find no match in main.group_regions on tickets.group_id = group_regions.group_id.","Missing from main.group_regions: 2 keys, in 2,410 rows.","Present but excluded by a filter: 0 keys, in 0 rows.","This accounts for 2,410 of the 2,410 NULLs in main.fct_open_tickets.region.","The total holds, so rows lost their region and did not vanish: open_tickets fell by 2,442 in EMEA and rose by 2,410 in (null)."],"query":"SELECT\n  \"tickets\".\"group_id\" AS \"group_id\",\n  COUNT(*) AS affected_rows\nFROM \"warehouse\".\"raw\".\"tickets\" AS \"tickets\"\nWHERE\n  NOT EXISTS(\n    SELECT\n      1\n    FROM \"warehouse\".\"main\".\"group_regions\" AS \"group_regions\"\n    WHERE\n      \"group_regions\".\"group_id\" = \"tickets\".\"group_id\"\n  )\n  AND NOT \"tickets\".\"group_id\" IS NULL\nGROUP BY\n  1\nORDER BY\n  affected_rows DESC,\n  1 NULLS FIRST","column":"region","rows":2410,"failed_table":"main.fct_open_tickets","failed_column":"region","join":{"lookup":"main.group_regions","alias":"group_regions","keys":["group_id"],"lookup_keys":["group_id"],"outer":true,"condition":"tickets.group_id = group_regions.group_id","keys_from":"raw.tickets","output_keys":["group_id"],"root":"main.group_regions","root_keys":["group_id"],"filters":[],"filter_table":null,"filter_clause":null,"missing_rows":2410,"missing_count":2,"filtered_rows":0,"filtered_count":0,"null_key_rows":0,"missing_keys":[["204"],["205"]]},"duplicates":null,"absorbed":[],"segment":"EMEA","dependents":[]}],"ruled_out":[],"changes":["No model, macro or seed has changed since the last good build (2025-03-17 00:00 UTC).","raw.tickets went from 10,082 to 9,919 rows.","raw.groups went from 8 to 10 rows."],"precedents":[],"queries":18},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"support_lead","identity":"signed_in"},"at":"2026-03-02T06:00:00Z","plan":"cd593a1912091817","round":2,"reason":"Both are in EMEA.","once":null}],"steps_done":[{"step":"diff","body_digest":"dbcfd50c75c1964f","person":{"name":"dw-gate","identity":"service"},"at":"2026-03-02T06:00:00Z"}],"rebuilds":[{"incident":"INC-1","attempt":1,"run_id":"dw__INC-1__cd593a1912091817__1","target":{"orchestrator":"airflow","name":"support_dbt"},"plan":"cd593a1912091817","tables":["main.group_regions","main.stg_tickets","main.fct_open_tickets","main.backlog_by_region","main.sla_by_region"],"select":["group_regions","stg_tickets","fct_open_tickets","backlog_by_region","sla_by_region"],"full_refresh":[],"approvers":["support_lead"],"at":"2025-03-18T00:00:00Z","windows":[],"claimed_at":"2026-03-02T06:00:00Z","launched":false,"url":null,"finished_at":"2026-03-02T06:00:00Z","succeeded":true,"detail":""}],"verifications":[{"at":"2026-03-02T06:00:00Z","outcome":"pass","results":[{"table":"main.fct_open_tickets","result":{"check":"null_rate","outcome":"pass","value":0.0,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null}},{"table":"main.fct_open_tickets","result":{"check":"metric","outcome":"pass","value":2790.0,"column":null,"name":"open_tickets","segment":"EMEA","expected":2822.4579341514,"low":2372.1249088828195,"high":3292.5559263898417,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null}}]}],"closed_at":"2026-03-02T06:00:00Z","warehouse":1}',1);
INSERT INTO "dw_incidents" VALUES(2,'accepted','{"number":2,"state":"accepted","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-10T06:00:00Z","failures":[{"table":"main.orders","source":"checks","window":null,"first_at":"2026-03-10T06:00:00Z","at":"2026-03-10T06:00:00Z","results":[{"check":"row_count","outcome":"fail","value":2000.0,"column":null,"name":null,"segment":null,"expected":1000.0,"low":874.9999999999998,"high":1124.9999999999998,"detail":"the last 8 runs","exact":null,"definition":"","test":null,"query":null}],"context":[],"trails":[{"label":"row_count","check":"row_count","points":[{"at":"2026-03-02T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-03T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-04T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-05T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-06T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-07T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-08T06:00:00Z","value":1000.0,"outcome":"learning","low":null,"high":null},{"at":"2026-03-09T06:00:00Z","value":1000.0,"outcome":"pass","low":874.9999999999998,"high":1124.9999999999998},{"at":"2026-03-10T06:00:00Z","value":2000.0,"outcome":"fail","low":874.9999999999998,"high":1124.9999999999998}]}],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.orders","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"sales_report","kind":"dashboard","consumer":true,"owners":["sales_ops"],"parents":["main.orders"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.orders","check":"row_count"}],"tables":["main.orders"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-10T06:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.orders. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"accept","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-10T06:00:00Z","plan":"58fe8e0a56c04b32","round":1,"reason":"","once":null}],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":"2026-03-10T06:00:00Z","warehouse":2}',2);
INSERT INTO "dw_incidents" VALUES(3,'approved','{"number":3,"state":"approved","policy":{"domain":"sales","autonomy":"L2","approvers":["sales_lead"],"required_approvals":1,"remind_every":null,"expires_after":"P1D","escalate_to":[],"allow_self_approval":false,"allow_self_asserted":true,"automatic":[],"earned_after":3,"propose_keys":true,"services":[],"target":{"orchestrator":"airflow","name":"build_shop"}},"holding":true,"opened_at":"2026-03-15T06:00:00Z","failures":[{"table":"main.orders","source":"checks","window":null,"first_at":"2026-03-15T06:00:00Z","at":"2026-03-15T06:00:00Z","results":[{"check":"unique","outcome":"fail","value":20.0,"column":"order_id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null,"query":null}],"context":[{"check":"row_count","outcome":"pass","value":2020.0,"column":null,"name":null,"segment":null,"expected":2000.0,"low":1749.9999999999993,"high":2249.999999999999,"detail":"the last 13 runs","exact":null,"definition":"","test":null,"query":null}],"trails":[],"times_seen":1,"passing":false,"settings":null}],"impact":[{"id":"main.orders","kind":"table","consumer":false,"owners":[],"parents":[],"held":true,"url":null,"note":null},{"id":"sales_report","kind":"dashboard","consumer":true,"owners":["sales_ops"],"parents":["main.orders"],"held":true,"url":null,"note":null}],"plan":{"checks":[{"table":"main.orders","check":"unique order_id"}],"tables":["main.orders"],"select":[],"full_refresh":[],"target":{"orchestrator":"airflow","name":"build_shop"},"steps":[],"warnings":[],"undo":"The rebuild writes only what the code and the sources give. To go back, undo the steps and rebuild.","proposers":[],"basis":""},"request":{"round":1,"asked_at":"2026-03-15T06:00:00Z","expired":false,"rejected":false,"reminders":0},"diagnosis":{"summary":"Cause not found.","origins":[],"findings":[],"ruled_out":["Nothing is known upstream of main.orders. Set `dbt.manifest`, or list what it reads under `lineage`."],"changes":[],"precedents":[],"queries":0},"other_policies":[],"notes":[],"decisions":[{"kind":"approve","person":{"name":"sales_lead","identity":"self_asserted"},"at":"2026-03-15T06:00:00Z","plan":"2489241258d82610","round":1,"reason":"","once":null}],"steps_done":[],"rebuilds":[],"verifications":[],"closed_at":null,"warehouse":2}',2);
CREATE TABLE dw_l1_spans (
	name TEXT NOT NULL, 
	incident INTEGER NOT NULL, 
	opened_at BIGINT NOT NULL, 
	closed_at BIGINT NOT NULL, 
	PRIMARY KEY (name, incident)
);
CREATE TABLE dw_l1_totals (
	name TEXT NOT NULL, 
	incidents INTEGER NOT NULL, 
	micros BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE dw_loads (
	table_number INTEGER NOT NULL, 
	definition TEXT NOT NULL, 
	at BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	body BLOB NOT NULL, 
	PRIMARY KEY (table_number, definition, at)
);
INSERT INTO "dw_loads" VALUES(1,'',1741478399999999,'rebuilt',X'789CED9BDB6EEA381486DF25D7B4F23931CFB1AF6634AA82E3B468285434A81AA1BEFBD889E3C401BC1C7ADC5B55D54A849FE5151FD6FF61A7C7AC593FEA3BB5DB1C1EB7D932537B5D36BABA2B9B6C916DF54BB6FCFB983D37E5BE316F1244F80D2237A4F845E8928B25C37F1999DE56FE4D7A8370F0E67EF7F29C2DA5C48BECB97C7CDAE8CABDEA9A34EF1DB3FBFDEEF074B72D1FB569CEBE89DA9FED61B3E9FE60C6CCEBC2FC1E33415798AA5A96B92AB225466291A192F1BC665A2946CD2546171926ABA2C6ABAAE012DB4BCC5C32AF08558A328CDC0755C5B1965AE65AE4E612369778C589AEB89092097789A19C6944092AB87297CA52AF942C15529AB5E15FFF31B7AAEFD7BBED855B60D45EA3ED2D549422849556A52AB325C16491558A1415A6755E9426392BCE38136555AC442E6AD32C65856DC30C457378BED0462E6D7CD2B6C12B56978A89152A6CD2B230DDA490A84B4C788E4D9F18B10DF8B45FEFF6EBE6BF0B210B8C7CDA0263550852AF0433BDC5B8197955954499DE17B9193A4C6D97D68263852BCE0B7323E6E3B6916E80D755C2F012494DD6928B0A13D7D945CE54CD57745563E92ED5540BD35F55956BE9465CD6581385B96275EE469C734630A59408C4DD8897DAFC10A435A6657F49ACA8A8042950CD5D78A5A4B954B18AE7D20F6FB356FFEA267217E65577FD68E5E5BDBE7BD81DF6E160F15B2CF902DD225A50B6606414C57CE6F054F5ABEF7C1B28D48F566B82FED54C1F7DFFA8B7CDC9AA3B4E66F43148DF76669BB80D11AE8689D0749E17862B29220C57614418AEE089107542D10A83D51FB999B0724C8574108655E77CD346F83A5481E3644D879FB12BDC070FEB4128B4D561E8D2A024844253204659F475E23859F5E1676CC1188DD7B8624C6E518E830F35635A142637C9872109EB42A8B345C6A711D694491A74DCD34355394E567F64C4C3CA1119F1B0EA44666558B162F33CA82A911CC38A14891856B38BB3725A092FAE1CDBAB9B72A5376D59B0D3A79DD04F6D95C996E87531858113BF9FC000F97218609F0E0374160C9CD8FCB41E9CE783AF8101760906E8290CB05318601F020353E7A7A77CF05D61007162618031F2AD6000F64F9338EC9F2321EC9F4E18E710DA0A691A87B88830873821CC21AE6998435AE14C187059C030D0DF170803AD70E2D7711F1E8D58DC87C7431B23806EC0F0895FC35ED8CF07D00B7B21E8857DBF815EE886398E0AA31CE3F0319AB33053B8883053F4336C0EE8F90501815E3771AE8101128301FAB130F0A15FF0A725AC0D3F050B7A063FFEDC9D01320306CEEC0C909930F06E064EA7EB2B152CD819B0B80206E619F5257860B745D1EE2470428A37C2431406208F6F1381BF75D356285260C047843625BC1082012F8460C00B2118F03703C18013CE2AD5A374E3A5DA0967793C19C243DFB587118B7BBCD5B1991E3F9A0F90C70FF301F0F8A1DF008FF74D431EEF23421B0C5E0879BC17421E3F4C9C812221E6F3C121DC1C84006EF6595C0303340603EC4F83819453886FB233C02EC2407E0A032C0906F8251820493B03FCAB6080A5C240CA91C317C280E8604050F9912C001BB2483564611D23C59045AA218B5443EE85C02E876F1A3A25F042186C44316F7F7E94459C05F2FEBEE6ECCF93A133E2CCC08734A07D81218D39FBF33E3CB43FEF85B0CFBA1906FB6CDF05C09E846F1AE61591CA2B229557C4152C20525940A4B240377DAF6101166301FE734AF0652C803D0B4C8D1F4F6B0E4128890586B4272CC0923606F0CF2941E8EDCC9455E3ED05C16F35F74F3D25B089D39453022F84FDD309A15382B6CFD238C4458439C4458439C409610E6174EE23033E385CAA9D107689561820498C344C0D1882C7D9058F82A76F4FE0614CE0ED0946E1ED09D6EB661E410C930DB47BD71DB0DDF7930DB4FB766AA46C4FB888D01184CF11C6261711C6A66E6CAF81011E8301F1E93090B28DFF9D9E1FFCAD1E1918D23EF1F9531AC8A76BB9C3A40F8781733BFBEF0803F41D610049616000634EBF130BC01B03A87B0E0C366494F6F8A08F081B3292799A212359A4F10A4A79CE900E4DC360D3469CC9022E0B98055C16300BF459CC39AAE8838347157DF0310BC42D3E1F8D32080D7D57434715E8CCE383B0CFBA34E07D0C27847D16A53D3EE86F0C3E4E714298575C8E30AF3821CC2BEDCAB98A05448C05F22FDF18F8F95F82776401EAD39E1A3F3FDD06A09FC402BFC1FF12BCCF2101BDE5854507C9DE8A0E6F420193462E5350C00AF31414F0112114B03D805350C00A49CA19816F1A3A23F04D4328E022CE32611B3CC58387D8E9DFC787E871AFE66DF494A705BA78330F087C47430704BEA32107F6D30B72601F11DA31F039420E3C080107F642C881DD849D7540E08343A4D94F000834DDC0421460CACDCBC36E63E6505B59B2C3B6596F2EBB7EB36BCACD732FDE6D2AFDDC8C5EDDA987727BEF83BDEC77DBFBBB276DE677155E736DD626987EFD1F18B7EEA8');
INSERT INTO "dw_loads" VALUES(1,'',1741478400000000,'passed',X'789C9556DB8EA3300CFD973C774671EEE13BE66957A32A24A1532D858A82AA15EABFAF03CCB461A76857BD483827F6B19DE33092FE788A7BDFD6C3A92105F15D747D0C7BD7931D69E295143F4772E95DD7E322A34CBE50FE42F51BE3855485801F088B4D785C34D962D75E2FA4B01676E4E24EE73A86E5690E896B233974ED70DE37EE14315C5AA4D3A719EA7AFE0321F0D9E06F248A97C07D659DF6861440D58E5027A4AE44F45E70342198002B4D056530D2C2A7099F18F79E0BA0CB461F24441BAD8E4AA309D0248364314865AD508B49502D22E58C1AE9179373B1F4D679EAA348EEF9ED1D538D8763DB3C4941F064E3530A5228174CA9B4AAD02117664702E794828FDE79470A060C4D9E9900BCD2C6215FDC9F62602BFAE1F22486B6C93F9B630451392F54494D226D3106F554550E98D4803541707278EE8E6D77EC7F3F7169807DD15600DE2856954AE844083BEF83631EABAF34B60E782A69A5247808521A648DDB5390B9C1C7F00FED955230E09C3345E5D22517F1C3688CC0DDA749955C05C50CADE4D212EF2D9A820852DBA5E3CC72AC80952A005B50460B5FC9929715D8C5642B88CC83F4A2D2532F77A4E25161ED43D071F69592E88FFE57EC37B2C0A7D93E26F88392BEC7D3070BE2DD21EE3FDAA1CB9BCB5E99C1C2BC1AAAD94EB07CCB700EFF11E286A7271E4EB1E9FF12DDB83AD063C626950479589B5CE4625801B19C08D4320173217D0B343C0173117E0BB43A017301AF80F41198897F9D8CB887CE07C706301F3ADF8636E2FD767BD4D35A30F9AEC79AE69AC9714980099870B9DC562CF8C4429989C55D70E34A181B49E6A2DAE8582EC8A7D5D8ADC4BCD1B15C701B1C73B16E9CD35CE81BE7341F124F8FDFED3EDFD7033CDF93C679A23B39CF67F8FA04C02CEF0998CDFF1CC8962300138BCF1B605CCDF37C4FBA0ABE9CE777C12A453BD355E81CA1B52B633D4D8514624AFA3CCD3152D034D5AE1F6D8D676F9A2E6468FA63FDFCEAEFDBDED513D3F925C05090C87F385D5624B46140E92B4D04DA3AC4CBFD6583BD30F34669317D93535CDFFB0FD71CBE585CBBB639ECCF11851772DB42B64216F1F607BF50849C');
INSERT INTO "dw_loads" VALUES(1,'',1741564800000000,'passed',X'789C8D55DB8E9B3010FD173FA791EF17BE639F5AAD22639B6C540211014515CABF77C6906E4C3755958BC4F878E69CB93193F1744E87D0B7D3B923150943F2638A073F921DE9D28D543F66721DFD30C221A75C7DA3E21BB56F5C544A57927D0758EAE2F3A12B0E87FE762595736C47AEFE7C69535C9F9690703693E3D04F9743E7CF09C2E121CD9F6E6ADBE58F4909CF167E33D1A2662234CE9B6049C5A8DE11C66BDBB03A5AE51898A4D811EAA5328D4C21488126092800701182908CAE1743542CB9E44CD2064C0C4C2A2A9EA2D2CE49BD9A24353251C1A9556135799FEAE07CA021C9ECFEFE0E52D3F1D4772F2448813691254421286521051F3CA938E33B1203B79189C6580FE4104C94D43EDA5A1BDD4058212DC680528CD3F5450CE3304D3CC75051363E485D538BA49D819C04AA1BCFB8320CD204607478194EFD701A7FBD706999FC435B3316ACE64DADA5418E50F9103D0F906A6DA0744C409643A3150B2C2A6541085CC720E329FC4CE3E1145FD5179E16FB8CF0A51F5EA39FBA813B01229DD291F1B536D6C8D0A85AD40D73ABC9352CF1C054908D59BBA1114943C66334C9AD26A524674208AEA95A1BC427F8709A1213FE61D2B5D051734B1BB5BA0FC18129CAA84CF62550843FA6C3473F0D65B1F89E5B60BEB7D4F09DE44FDAE0CA74898FE1FB5A392DF14FC3FA1FF83B744F3A9E5337FE3574F3A6A1E7823D2607790B74510EC30608C900A051082C07E94BE0E2B11CC22F81CE20B01CE00D903E01CBE1FF879872716C81227B74082C97CE97A1AD7CBFDF3F97C0BC19E9F20E0E786E05745EAE831288CB0159B09CD262239440D80FD9A3CA2C1E6B62DE0C7D7907F7C5CA7CB759181B89B03EF85ED045E2E7CAD8EE84ADC84C3D6B2CD74289C31D83343402CB95B2A12132D071A001D0D6D7A9CD1D8C4A73EE2F7920484571026F1F7D0B3EF22490A91B4FEDEBD7D4D88FBECD095B5E58963A18ECEB74BE6E48186729A57B8A04FA36A66BF162646F9456F98B4EE1FC103E7C77CC4ADA1EB174CF9850C2205BAC12B22D020000FAC1A2FFDBD077C7C32541BEE343C7625BA535C039DD7F03EB2630BD');
INSERT INTO "dw_loads" VALUES(1,'',1741651200000000,'passed',X'789C8D55DB8EDA3010FD173FB3ABF1DDCE77F4A955851CDB6151438220685545FC7B674CD8C5E9525581481E1F9FB978E66466D3FE90B771EC2F8781352C9E729872DA86896DD890DF59F36366E7299C26DC1420F40BC817F0DF846CB46914FF8EB03CA4874D0ED5E6697C3FB3C67BBE61E77038F6392DAB9B4BDC9BD9EE345E8EDB211C32BAA34D28CF70E9FBDB8B2B856B87FF9919D972193B1F6C74ACE160360C82D2B653394625D1A4E48671D1BA8EB7C969CFC9A4D0842B2163948AC3723026CDB3CFDE6663D1C4D1A493163969E3BD328B49815519A400A7E3620A21B7D1870831AB427FFD89A9E6DD7E1C9EA4A024D96449214909C0638E2106D6082E362C45E112979D7501832330D3CA84E45A634D876EA572E403AF62BA9C9FF8B0C5268A0F8860BAC085B61C0B403B989AEA4254A60587840280088FA7FD78DA4FBF9F503AFE19B6E13C3A23BAD628AC169534C71444C4EA1B8B57C72595B4339A479EB47698081E2727D33EFECAD3769F9EDD2FAE6EF699E0B77E788E7EE806E12566E4B5495C2C77E3AC8A9D6E65DB71BF983A990D9637259BFDD220BEE35944AEA3EAECD2205A2BC1A594C2805E1A24647C04E4CC65B89B4C2B4D32C241A717FA183D9A924ADAFA8F6E08BBBC7D1B2FA7FAB2C4AB7018F9AB032B364A3CE486472EC7741FBEAF33871AFF30ACFF81BF62F7E4DD210FD35F4337AF1A7AAEA2A7E250DC9228EA615801B11808B49A80F5207D09BC31D643F825D05B02D603BC02C223B01AFE7F24530BC71A280BA327602D3A5FBA76EAE7F5FA2902F36AA4EB3334E0A51588BC96831A48E24051F052D24A116A20EA4361D4258ABB4CCCABA15F9103DC23DFAC04A306927C10D017F24FC9586BC22AC952695DD86B59A871A4319423E16A4559155A7E740D85D18736F7A58129D152FA639907D614657B7F1B7BE42883C02EC3B4EF9F7FA5A6710A7DA9D7ED7B65BDF658C5CBE1BC0AC25AAE005E810218FB94CFD577517C0368CA8F48717F1BDFC2B02B99F42361E1954B2F85A368E99228DACA0102408327FEF7D338ECB6C78CE54EF73C6EB625B50E63CED73F0F8A305C');
INSERT INTO "dw_loads" VALUES(1,'',1741737600000000,'passed',X'789C8D55598EDB3810BD0BBF9D068B3B758E7C6510181449B98DC89261CB680C04DF7DAA2879DA54DA41E00560F1D5F26AE3CCA6E329EFE3D8DF4E036B58BCE430E5B40F13DBB1217FB0E69F995DA77099F05270A1BF71F90DF877211B6D1A053F109687F47C09D5E565FCB8B2C67BD8B16B389DFB9CD6D3E212EF6676B88CB7F37E08A78CEEE89297CF70EBFBE50F94C2B3C3DFCC8C6C41C6CE071B1D6B809B1DE34169DBA91CA39228423003D1BA0EDAE4B48787084F42C62815F05531260DD9676FB3B1280214E9A4454EDA78AFCC2A52DCAACCA5E04EC75514426EA30F91C7ACC8BCBCFF44AAF9701C8717149424992C1492949C43CC31C4C01A0162C752142E81ECAC0B181C8199562624D71A6B3A742B95231F588AE9767DE1C37AB22F8A0F9D5417A2322D7714B47798A6C84D1740680B98130493C1F3E5385E8ED3BF2F4C3A50FF876D00A233A26B8DB21423563EA6202266DF582C1D48CC72EC8C8608496B8744509D9C4CC7F82B4FFB637A555F3C2DF299E04B3FBC463F7583F012497A6D1288B536CEAAD8E956B61DF855E43BC822828EAAB3A55C3BD6C96C30E329D9ECD706D15A0990520AC3F5DA2021E347F09C418687C8B4D224231CEFF46A3E468FA2A492B68B2D22110E79FF3EDE2E75B1C49B7018F99BE356EC9478E2862AB7737A0CDFD7CC798D7F1AD6BFC0DFB17BF2E19487E9B7A19B370D3D57D153BE306EEFC9443D0C1B202603815613B01EA42F814E12B01EC22F81DE12B01EE00D903F03ABE1DF92519FAEEBC5F10760BD74BE74EDD4CFFBFD7309CC9B91AE7568C04B2B90F17A1DD4405A0EC40B4A4AAB8D5003713F148BBA44F15813F366E86B1DDA17A4E3977A3D2F8C0D45BF188762FC73656C77C2962429A9C2B15E0B358E760C592FB5AB57CA260C4940C9B12414471FDADC970E26A625F7E73210ACE134811FEF638F36CA24B0DB301DFBD7CFD4344EA12F095B1E2CEB34BD58B7D3751384D5DC72FEC62980B14FF9FAFC3072F99DF3A67CC928DEEFE37B180E85493F1296BF8174DC498A96AA44D1560E10005C59B2FF711987C3FE9C31DFE9C16391ADD43A8C39DFFF0377FC30A1');
INSERT INTO "dw_loads" VALUES(1,'',1741824000000000,'passed',X'789C8D55DB8EE23810FD173FD32D97EFCE77CCD3AE5AC8B11D1A6D481004B54611FF3E554E98C1D966B5E222A57C5C75EA7632B3E978CAFB38F6B7D3C01A162F394C39EDC3C4766CC85FACF97B66D7295C263C145CE8372EDF007E08D968D328F80B617948CF87A23ABC8C5F57D6780F3B760DA7739FD3FAB484C4B3991D2EE3EDBC1FC22963383AE4E533DCFA7EF903A5F0D9E16F6646B62063E7838D8E35C0CD8E81685D076D72DA039A94DC311E94B69DCA312A49268528040819A354C0D78B3169C83E7B9B8D4513A049272D72D2C67B655693E256652E05773AAEA610721B7D883C6655DCDF3F30D57C388EC38B1494249B2C2924293987986388813502C48EA5285C02D95917901C8199562624D71A6B3A0C2B95A318D88AE9767D11C37AF22F4A0C9D5417A2322D7744DA3BAC49E4A60B20B4052C1382C9E1F9721C2FC7E9E70B970EC46FDA06203A23BAD628AC9642D639A6202296DA586C1D488B25ED8C8608496B8789E0750A321DE33F79DA1FD3ABFEE2D3629F09BECCC36BF4D334082F3149AF4D02B1F6C659153BDDCAB603BF9A7C075944D05175769D864E6683154FC966BF9AB45602A494C270BD0E48C8F8113C6790E16132AD34C908C73BBDBA8FD1A329A9A46DF1550A1B0E79FF39DE2E75B3C4BB70C8FCDD712B764A3CE586576EE7F458BEEF33E735FE6959FF07FE8ED3930FA73C4CFF5ABA7933D073C59E8A43BC25B9A8976103C46220D06A02D68BF42D70F1582FE1B7406F09582FF006C89F80F5F2FF4732B5706C81B278F404AC45E7DBD04E7DDCEF7F4460DEAC747D8716BC8C0239AFE5A0069238100B2825AD14A106A23E148FBAB078C8C4BC59FAFA0EE905DDF14BBF9E056393A2778FA2DD9F2563AB099B2489BAE44B932B59A8716EC9D11902D692B2A1810243C5104803A17D68735F2698322DB53F9785600DA70DFCFA1C7BF4513681DD86E9D8BF7E4D4DE314FA52B0E585659D407DBBDE4ED70D09AB34E7FC9D1381B14FF9FAFC62E4FA07E74DF992533CDFC7CF301C4A26FD4858FE0E385382C85293886CE59FCEC100B9FFBA8CC3617FCE58EEF44863B1AD99754839DF7F015190306D');
INSERT INTO "dw_loads" VALUES(1,'',1741910400000000,'passed',X'789C8D55DB8EDA3010FD173FB3C8F74BBE639F5AAD90633B2C6A4850084255C4BF77C609BB3885AAE222657C7CE6CC3513190FC7B40B7D7B3976A42261487E4C71E747B2215DBA92EAE744CEA31F4638E494AB372ADE187FE7A252BA92EC07C052171F0F457138F4D733A99C631B72F6C7539BE2F234BB84B389EC87FE72DA75FE98C01D1ED2FCE92E6D3BFF3129E1D9C26F225AD44C84C679132CA918D51B42BD54A691290429C024C586305EDB86D5D12AC7D024C1044F5C842024A3CBC510154B2E3993B4011303938A8AA7A8B473522F26498D4C54706A55584CDEA73A381F684832D3DF3E20D4B43FF4DD8B10A4409BC8214421286521051F3CA938E31B1203B79189C6580FE2104C94D43EDA5A1BDD805B212DFA80528C97F30B1FC6213FCF3E54948D0F52D7D4A26867214D81EAC633AE0C839C0018094FC3A11F0EE3EF179496F12FD99AB160356F6A2D0D6A84FC355AB1C0A25216542396A4103D0F50106DA09A4C6874321EC2AF34EE0EF1557DE169B64F089FFBE135FAA11BB81310A4533A32BED4C61A191A558BBA616E31352269486F8C26B9A5415CC3120F4C05D998A54194929C0921B8A66A69109FE0C3694A4CF8BB49D74247CD2D6DD4421F820353945119F7D50D7E9F769FFD65288BC5B7DC82F2ADA5866F247F880DAE5C4EF13E7CCF23A725FE6158FF037F83EE49FB63EAC6BF866E5A35F454A8C7E4A06E8114E530AC80900C001A85C072909E0267C672089F029D416039C02B207D0416C3FF8F60CAC5B1068ACCE810582E9DA7AEADFCB8DDBE97C0B41AE9F20E0E786E05242FD74109C4E5802A584E69B1114A20EC87CCA8B28AFB9A9856435FDEC17DF1A5A25C18AB10DD4CAE33F9F7CA58EF8475907049088DECE55A58B18BB96D728CE54A2981764E06EA451DADAF539B3B1823CDB93FE5812015C509BC7EF62D38CB93402EDD78685FBFA6C67EF46D4ED8FCC232C65048E3E5785E89304241B5B61405F46D4CE7C71723D5EF9456F98BA470BE0B9FBEDBE790DB1EB1748B2B06261FD46295506DE10000CC2983FCD7A1EFF6BB53827CC77B1CB36D09AD01CDE9F6079E8330B1');
INSERT INTO "dw_loads" VALUES(1,'',1741996800000000,'passed',X'789C8D55DB8E9B3010FD173FA791EF17BE639F5AAD22639B6C540211014515CABF77C6906E4C3755958BC4F87866CE5C0E33194FE774087D3B9D3B529130243FA678F023D9912EDD48F56326D7D10F231C72CAD5372ABE31F1C645A57425D97780A52E3E1FCAE270E86F575239C776E4EACF9736C5F56909096733390EFD743974FE9C201C1ED2FCE9A6B65DFE9894F06CE137132D6A2642E3BC0996548CEA1DA15E2AD3C814821460023061BCB60DABA3558E3D4CF0C445084232BA5E0C51B1E49233491B303130A9A8788A4A3B27F56A92D4C84405A75685D5E47DAA83F3818624D1BDB8BF03D5743CF5DD0B0A52A04D640A51084A5948C1074F2ACEF88EC4C06D64A231D6437208264A6A1F6DAD8D6E20AC901663402BC6E9FA22867158269E63A8281B1FA4AEA9C5A49D813205AA1BCFB8320C6A02607478194EFD701A7FBD706919FF93B6662C58CD9B5A4BA816963485E87980EA6B03AD634241491BAD586051290B44E03A06194FE1671A0FA7F8AABFF0B4D867842FF3F01AFD340DDC0920E9948E8CAFBDB1468646D5A26E985B4DAE618907A6826C4C6ED78E342269A8788C26B9754094929C0921B8A66A1D109FE0C3694A4CF88749D74247CD2D6DD4EA3E0407A628A3328B2F24E18FE9F0D14F43D92CBEE71632DF5B6AF84EF2276E7065BAC4C7F27DCD9C96F8A765FD0FFC1DA6271DCFA91BFF5ABA7933D073913DD60BF2760E5D94CBB001423100681402CB45FA12680502CB25FC12E80C02CB05DE00E933B058FE2D19F919BA148E7F004BD1F932B495EFF7FBA708CC9B952EEFE082E75140E7A51C94401407E4C572490B452881A00FD9A3CA593C6462DE2C7D7907F562CD7CB7118C0D45900FBE1774A1F829195B4DD8905CBCE71E17AA50C2EC4A1171A5A06C92007959A70BB3687D9DDA3CBFC83357FE92D7815414F7EFF6D1B7E023EF0199BAF1D4BE7E498DFDE8DB5CAEE575658C05BDBC4EE7EB260923ACA6744F3181BE8DE9FAFC5AA4FA8DD22A7FD1299C1FC287EF8E9949DB2396EEA1134249CC167B84D9160110E0A845FFB7A1EF8E874B826AC7078FC5B6526B20E774FF0D87C53052');
INSERT INTO "dw_loads" VALUES(1,'',1742083200000000,'passed',X'789C8D55DB6EDB300CFD173D67057597FC1D7DDA5004B224A7C11C3B481C1483917F1FA9386BE435C3900B60EA88E4E1E57866D3FE90B771EC2F8781352C9E729872DA86896DD8903F58F36366E7299C263C1420F43790DFB87A15B2D1A651FC3BC2F2901E0F7575781A3FCEACF19E6FD8391C8E7D4ECBD32D249ECD6C771A2FC7ED100E19C3D12194CF70E9FBDB1F570A9F1DFE666664CB65EC7CB0D1B18683D9302E5AD7F13639ED399A94DC30084ADB4EE518952493421402848C512A0ECBC59834CF3E7B9B8D451347934E5AE4A48DF7CA2C2605566590029C8E8B2984DC461F22C4AC8AFBEB1B52CDBBFD383CA1A024D964A190A404E031C710036B04171B96A27089CBCEBA80C9119869654272ADB1A6C3B052398A81AD982EE727316CB189120322982E70A12DC79AD00952535D88CAB4E0D0A1002087C7D37E3CEDA75F4F5C3A2EFFA46D388FCE88AE35CA528ED8F9988288586A63B1755C6A2C6967348F3C69ED90085EA720D33EFECCD3769F9EF5179F6EF699E0B779788E7E9806E12532F2DA242E96DE38AB62A75BD976DC2F26DFF12C22D751757699864E6683154FC966BF98B456824B298501BD0C48C8F811903397E16E32AD34C908079D5EDCC7E8D19454D2B6F82A9CC32E6FDFC7CBA96E9678110E337F7160C54689076E78E5724CF7E5FB9A39D4F88765FD0FFC15A727EF0E7998FE5ABA7935D073953D1587F296E4A25E8615108B8140AB09582FD297C09BC77A09BF047A4BC07A8157407800D6CBFF0F32B570AC81B278F404AC45E7CBD04EBD5DAF9F2230AF56BABE430B5E46819CD7725003491C280B5E4A5A29420D447D281E75C9E22E13F36AE957CE01EE996F56825103493E08E88BF34FC9586BC29A245D32A634B992851A471A431C09572BCAAAD0A82F9405D682D2E8439BFB32C044B494FE58F6813545D93EDEC71E7D9445609761DAF7CFDF52D33885BED4EBF6BEB2B717D6E5705E2561AD35002F40098C7DCAE7C7F722D85780A67CC9299E6FE37B187685493F12165E38E0C018CA969A44D9560110A085B2E4FFE3340EBBED3163B9D39DC7CDB650EB30E77CFD0D28933066');
INSERT INTO "dw_loads" VALUES(1,'',1742169600000000,'passed',X'789C8D55ED8EDA3A107D17FFA62B8FBF9DE7E8AF5615726C8745372408825655C4BB77C6092D4E97EA02BB52C6C73367BE4E66361D4F791FC7FE761A58C3E2258729A77D98D88E0DF98335DF67769DC265C243C185FEC2E517D05F856CB469147C43581ED2F3A1A90E2FE3C79535DEC38E5DC3E9DCE7B43E2D21F16C6687CB783BEF8770CA188E0E79F90EB7BE5FFE8152F8ECF06F6646B62063E7838D8E35C0CD8EF1A0B4ED548E51493429B963205AD7419B9CF6402685267C123246A980AF1763D2907DF6361B8B2640934E5AE4A48DF7CAAC26C5ADCA5C0AEE745C4D21E436FA1079CCAAB8BFFFC054F3E1380E2F5250926CB2A490A4E41C628E2106D608103B96A2700964675D407204665A99905C6BACE930AC548E62602BA6DBF5450CEBC9BF283174525D88CAB4DC1169EFB04C919B2E80D016B026082687E7CB71BC1CA79F2F5C3A90BF691B80E88CE85AA32C71C4CEC71444C4EA1B8BAD03A9B1A49DD1102169ED3011BC4E41A663FC2F4FFB637AD55F7C5AEC33C19779788D7E9A06E12526E9B54920D6DE38AB62A75BD976E0575327B3C1F2A664B35F07C4779045041D5567D701D15A0990520AC3F53A2021E357F09C418687C9B4D224231CEFF4EA3E468FA6A492B6FEF7348443DEBF8FB74BDD2CF1261C327F73DC8A9D124FB9E195DB393D96EFF3CC798D7F5AD6FF81BFE3F4E4C3290FD35F4B376F067AAED8537188B72417F5326C80580C045A4DC07A913E052E1EEB25FC14E82D01EB05DE00F933B05AFE7F24530BC716288B474FC05A743E0DEDD48FFBFD8F08CC9B95AEEFD082975120E7B51CD44012076201A5A49522D440D487E25117160F9998374B5FDF21BDA03B7EE9D7B3606C52F48B7328CEFF48C65613B6493EEAB295851A471A43C0D2BB5A5236345060A818026920B40F6DEECB0453A6A5F6E7B210ACE1B4811FEF638F3ECA26B0DB301DFBD7AFA9699C425F0AB6BCB01C701489EBED74DD90B0DE63B7DE381118FB94AFCF2F46EEBE72DE941F39C5F37D7C0FC3A164D28F84E56FC03D7E882D7589D8560110202DB7E4FFE3320E87FD3963BDD3238FC5B6A6D621E77CFF05CD4430CE');
INSERT INTO "dw_loads" VALUES(1,'',1742256000000000,'passed',X'789C8D55DB8EDA3010FD173F53E4FB25DFB14FAD5691633B2C6A48504884AA887FEF8C035B9C2E55C52E12E3333367CEF8240B998EA75487A19B4F3DA94818939F52ACFD4476A44F5752FD58C865F2E304879C72F58D8A6F4CBF7151295D49F61D60A98FCF87A6381C87EB8554CEB11DB9F8D3B94BF1FE6B6D09670B398CC37CAE7B7F4AD00E0F69FEF473D7AD5F5C70F86DE07F215A344C84D679132CA918D540A08D5E3227924C104230A15E2AD3CA14821480927247186F6CCB9A6895638F10FCE222042119BDD76AB5529E1B4F3955106210F23E35C1F940439298286EEF30573A1C87FE055F29302632DF2804A52CA4E08307720CC8C5C06D64A235D6435B041325B58FB6D146B78154425AEC01BA4FF3E5450FE3B03ECF3D5494AD0F5237D442367316040854B79E7165184C0B602C781E8FC3789C7EBD286919FFA4AD190B56F3B6D1D22047503944CF03E8AA0DEC89095026805A2CB0A8948541201D9B4CC7F0334DF531BEE8829135BE207C5DFE4B74B17A6F62AB798C363C76935403FBA24208DEDE57EF5A9678602AC8D6E475C15245D2A0788C26B9FBEA95929C619ACE7BC6D5FB041F4E5362C2DF432138A163945199351119FB43AA3F86792C37C3F7DCDA1DDD5B6AF84EF2A74120653EC787ADBE1E9396F8271BFE07FE0657251D4EA99FFEB2D3B2B9BD4BC11EC501DECE6189F2E66F80A035020D024BD76C80F41958386EDB5A66C904024BB7FE03583ABD04E2F20168F230E553E24B8E56BEDF6E7F8CBC6C6C59E6A049F386B17869E90D0B96593886C0D2D525103C9E2BAACCE261F56563DC32073D8F3979C4D2F49B119D7D88767BB6FDD6D7DB21B3807977A5B54B9C5D675C69948F850D0DA13F6900B4F34DEAF2C5C449B3F6E77CCF4945D158D78FA1831AF98293B99F8EDDEBF7CA344CBECB82AD6F18E3240519E7D36543C280FA94EE291218BA982ECF6F32EADE28ADF21F1685F33A7CF8FE9027E906C4D23D935CE2B3664CB825645B34000065DA61FDEB38F487FA9C40EFF898638DDD476B8173BAFD0631E41DC3');
INSERT INTO "dw_loads" VALUES(2,'',1772431200000000,'passed',X'789C7D53CB8E83300CFC179F691512A085EFD8D3561532C4A54821A9201507D47FDF2485DD5295150FC9E3F1784CCC04B6EDA8AC8DBA771A0A7D572A024D2314A77304E3D528826282C1626F973469090570C6B31D133BC6BF585630E6EE6F88A037E30045CC188B60C0EEA6482EE1B3C9E0F57A6A5AE3FA9D42E67905F1F04A03C6DD33419CCAE34126F531CF100A9F011E0B2EB04A04F22A400F67D5F492FAB2955B9AB18BE6C4E4F983353DFDC3E7014B83075111E51C2BBC1C8E50F80C648C2E47CA12CA539CA15CD49758A2481D798698AC25F2046BC2748692384316F324A7EC10206F063B73D7766D85EF051311DBFFDA5EFC9D1FCE3D351D693B3CCF6699E4DDE9F427EC7B07455FBD36BFC55ACFB3C55A8FB8C55A4FFD99E568CB5ABC1FFB4B41FA2ABBDE84CF2CAFABB022556AECC87FB1D0E84668FD6A3217B99A562DDB6D8D45352C91519206FB1295F51575430B32F64637E58DFAD6C83536FF3B1727468F1F60B4FD39');
INSERT INTO "dw_loads" VALUES(2,'',1772517600000000,'passed',X'789C7D53DB6E83300CFD173FB32A244081EFD8D3AA0A19623AA4905490AA0FA8FFBE24255BA9DA8980E4E3E3E34BCC027618A9E98CBA8C1A6A7D512A014D57A80FC704AEDF4611D40BCC16271BDDA425D4C0192F3E9870E793153563EE7C410293B9CE50A78CB104661CCF8A6434EF4966AF37D169302EDF2178EE4F100F9F3C60DCBD0BA4B92CF732EBCAAA40A8BD07782AB8C03613C8DB00DD5CA9B3351335837CA7C90396074D263B893CC38E3087DA7B204B0B6429CF2A2AF62B245AA28A638BFDBE5CA182515F52915195E30A55A2EB53892277E400F962CC2469FAA798D459AB63F17C1CCD45DB2D9BEF041309DBFD32A3C4F1E6BAA5D348DACEF7BB899D3F77B6FC09FB5A83A28FDE36FB8EB5EDFF1D6B3B9277ACED945EB31C2DAEC5F3B53F04E48FB2DB4D78CDF2BA0A5B528DC691FCC442A233A18DABE9001736A8B8E0D6585473B48C9234DB07ABE9BE519F2822D7C9E85373A66930728BADBF4FEFC4E8F6035125FDCB');
INSERT INTO "dw_loads" VALUES(2,'',1772604000000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB695EE8A910D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D131B967DB1A262CCBDDF90C060EE235429632C8111FBAB2219CD6792D1EB0D74EE8CCB77089EE713C4C32F0F1877DF04692EF73B99B5FBB240A8BC07782AB8C02613C89B003D5CA9A33503D59D5CD3E401CB832693AD449E614B9843E53D90A505B294672515BB19120D51C9B1C1D36E3F4305A3D39E8A8CCA1C67A814ED29952872470E902FC60C92867F8A499D353B26CFC7DEDCB45DB2F9563091B0ED2F334A1C1FAE5B3AF7A4EDF83C9BD8F97B67D39FB0AF3528FAE865B36BAC65FF6BACE548D658CB297D66395A5C8BF7637F09C85F65979BF099E5751536A46A8D3DF989854457421B57D3012EAC5371C1ADB1A8C668192569B42F56DD5E509F2922F7C1E8737DA5A1337289CDD7E7E4C4E8F103544CFDCC');
INSERT INTO "dw_loads" VALUES(2,'',1772690400000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB695EE8A910D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D131B967FB1A262CCBDDF90C060EE235429632C8111FBAB2219CD6792D1EB0D74EE8CCB77089EE713C4C32F0F1877DF04692EF73B99B5FBB240A8BC07782AB8C02613C89B003D5CA9A33503D59D5CD3E401CB832693AD449E614B9843E53D90A505B294672515BB19120D51C9B1C1D36E3F4305A3D39E8A8CCA1C67A814ED29952872470E902FC60C92867F8A499D353B26CFC7DEDCB45DB2F9563091B0ED2F334A1C1FAE5B3AF7A4EDF83C9BD8F97B67D39FB0AF3528FAE865B36BAC65FF6BACE548D658CB297D66395A5C8BF7637F09C85F65979BF099E5751536A46A8D3DF989854457421B57D3012EAC5371C1ADB1A8C668192569B42F56DD5E509F2922F7C1E8737DA5A1337289CDD7E7E4C4E8F1035773FDCD');
INSERT INTO "dw_loads" VALUES(2,'',1772776800000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB695EE8A910D9764CE9C393D9D4E27B05D4F756BD4ADD750E99B520968BA4375382670BF1845504D305A1C6C4C9396500167BCD830B161C5172B2AC6DCFB0D090CE63E429532C61218B1BF2A92317C2E327ABD81CE9D71EB1D42E6F904F1F0CB03C6DD37419ACBFD4E66EDBE2C102A9F019E0A2EB0C904F226400F6775B466A0BA936B9A3C6079D0140D51C9B1C1D36E0F95CF40C1E8B4A722A332C7192A457B4A258ADC916788C95622CFB025CC67284B0B6429CF4A2A7601F266CC2069F8C74CEAA23931793EF6E6A6ED92CDB78289846D7F9951E2F870BBA5734FDA8ECFB3893B9FDE0C4E7FC2DE6B50F4D54BCF6BAC6597D658CBC6ADB196BDFCCC72B43816EFC7FE5290BFCA2E27E133CBEB2A6C48D51A7BF21D0B0B5D096D1C4D07B8B24EC501B7C6A21A636494A4D1BE44757B417DA688DC07A3CFF59586CEC825365F9F9313A3C70F76E1FDCE');
INSERT INTO "dw_loads" VALUES(2,'',1772863200000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB695EE8A910D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D131BB6FB6245C5987BBF2181C1DC47A852C6580223F65745329ACF24A3D71BE8DC1997EF103CCF2788875F1E30EEBE09D25CEE77326BF7658150790FF05470814D269037017AB852476B06AA3BB9A6C90396074D265B893CC3963087CA7B204B0B6429CF4A2A7633241AA2926383A7DD7E860A46A73D15199539CE5029DA532A51E48E1C205F8C19240DFF14933A6B764C9E8FBDB969BB64F3AD602261DB5F6694383E5CB774EE49DBF17936B1F3F7CEA63F615F6B50F4D1CB66D758CBFED758CB91ACB19653FACC72B4B816EFC7FE1290BFCA2E37E133CBEB2A6C48D51A7BF2130B89AE8436AEA6035C58A7E2825B63518DD1324AD2685FACBABDA03E5344EE83D1E7FA4A4367E4129BAFCFC989D1E3075DC1FDCF');
INSERT INTO "dw_loads" VALUES(2,'',1772949600000000,'passed',X'789C7D53DB8E823010FD977946535A40E03BF6698D21031D95A4B4066A7C20FEFBB695EE8AD10D9764CE9C3973E97406DB0FD474465D070DB5BE2A9580A61BD4FB4302B7B35104F50C93C5D1463769093570C68B0D131B567EB1A266CCBDDF90C0686E13D429632C8109878B2219CD4792C9EB8D74EA8DCBB70F9EC713C4C32F0F1877DF0C692ECB9DCCBAB22A106AEF019E0A2EB0CD04F236407757EA64CD484D2F3F69F280E54193C94E22CFB023CCA1F61EC8D20259CAB38A8ADD028996A8E2D8E271572E50C1E85852915195E30255A23BA61245EEC801F2C59851D2F84F31A9B316C7ECF93898ABB66B36DF0A2612B6FD654689C3DD754BA781B49D1E67133B7FED6CFE13F6B506451FBD6EF6136BDDFF27D67A249F58EB29BD67395A5C8BD7637F0AC89F65D79BF09EE57515B6A41A8D03F989854417421B57D3012EAC5771C1ADB1A8A668192569B24F56D39D519F2822B7D1E85373A1B137728D2DD7E7E8C4E8FE0360E8FDD0');
INSERT INTO "dw_loads" VALUES(2,'',1773036000000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB695EE8A910D9764CE9C393D9D4E27B05D4F756BD4ADD750E99B520968BA4375382670BF1845504D305A1C6C4C9396500167BCD830B161E5172B2AC6DCFB0D090CE63E429532C61218B1BF2A92317C2E327ABD81CE9D71EB1D42E6F904F1F0CB03C6DD37419ACBFD4E66EDBE2C102A9F019E0A2EB0C904F226400F6775B466A0BA936B9A3C6079D0140D51C9B1C1D36E0F95CF40C1E8B4A722A332C7192A457B4A258ADC916788C95622CFB025CC67284B0B6429CF4A2A7601F266CC2069F8C74CEAA23931793EF6E6A6ED92CDB78289846D7F9951E2F870BBA5734FDA8ECFB3893B9FDE0C4E7FC2DE6B50F4D54BCF6BAC6597D658CBC6ADB196BDFCCC72B43816EFC7FE5290BFCA2E27E133CBEB2A6C48D51A7BF21D0B0B5D096D1C4D07B8B24EC501B7C6A21A636494A4D1BE44757B417DA688DC07A3CFF59586CEC825365F9F9313A3C70F8056FDD1');
INSERT INTO "dw_loads" VALUES(2,'',1773122400000000,'accepted',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB6C5BA62960D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D139B947DB1A262CCBDDF90C060EE23549C3196C088FD55918CE69C64F47A039D3BE3F21D82677E8278F8A533C8DD37419ACBFD4E66EDBE2C10AAE0029E0A2EB0C904F266C61EAEDAD19A81EA4EAEC96601CB832A93AD449E614B9843E53D90A505B294672515BB27241AA2926383A7DDFE09158C4E7B2A322A737C42A5684FA944913B72807C31669034FC534CEA1B9C1D93E7636F6EDA2ED97C2B9848D8F6C58C12C787EB96CE3D693BCEC7133BFFEC6CFA15F6B506451FBD6C768DB5EC7F8DB51CC91A6B39A5BF598E1637E3F3E0DF02C20EBC7497BBB042F3CA0A1B52B5C69EFCCC42AA2BA18DFBE90017D7A9B8E5D6585463B48C9234DA37AB6E2FA8CF1491FB60F4B9BED2D019B9C49E77E8E4C4E8F1034E2EFEC4');
INSERT INTO "dw_loads" VALUES(2,'',1773208800000000,'passed',X'789C7D53DB6E83300CFD173FD32917A085EFD8D3A60A19E2B64821A920551F50FF7D4968BA318D898BE4E3E3E34B9C195C3F50D3597D1B0CD4E6A6750686EE507F1E33B85FAC26A867981C8E2EB9C928A8413051EE98DC71FECECA9A31FF7E4006A3BD4F500BC65806130E574D2A994B9229E88D74EEADCFF7193DCB13C5E38F2FA0F0DF0CBC5087BDCABB435522D4D105824B21B1CD258A76C11EBEDAC9D9919A5E6DC9E6112BA2AA6C892A812D9EF607A883074A46A703953955053EA14A7627AE50169EFC8498EA148A1C3BC2E209E5BC44C6455E51B98F5028C68E8AC67F8AE1A1C1C531073E0EF666DC9A2DDE2493197B7B3193C4F1E1BBA5F340C64DCBF1A4CEE75F05CEDFC2A1D6A818A2D7356FB1D653DA62AD07B7C55ACFF26F96A7A5CDF87DF03F02E20EBC74D7BBB0410BCA1A5BD28DC181C2CC62AA2BA14BFBE9011FD7EBB4E5CE3AD453B2AC5634B91F56D35DD09C2921F7D19A7373A5B1B76A8D3DEFD0C98BD1E30B6DA1FEC5');
INSERT INTO "dw_loads" VALUES(2,'',1773295200000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB6C5BA62960D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D139B947FB1A262CCBDDF90C060EE23549C3196C088FD55918CE69C64F47A039D3BE3F21D82677E8278F8A533C8DD37419ACBFD4E66EDBE2C10AAE0029E0A2EB0C904F266C61EAEDAD19A81EA4EAEC96601CB83AA68884A8E0D9E767BA8BC070A46A73D151995393EA152B4A754A2C81DF90931D94AE419B684F913CAD20259CAB3928A5D807C31669034FC534CEA1B9C1D93E7636F6EDA2ED97C2B9848D8F6C58C12C787EB96CE3D693BCEC7133B9F3E0A9C7E857DAD41D1472F6B5E632DA7B4C65A0E6E8DB59CE5DF2C478B9BF179F06F0161075EBACB5D58A17965850DA95A634F7E6621D595D0C6FD74808BEB54DC726B2CAA315A46491AED9B55B717D4678AC87D30FA5C5F69E88C5C62CF3B747262F4F80170CDFEC6');
INSERT INTO "dw_loads" VALUES(2,'',1773381600000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB6C5BA62960D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D139B547CB1A262CCBDDF90C060EE23549C3196C088FD55918CE69C64F47A039D3BE3F21D82677E8278F8A533C8DD37419ACBFD4E66EDBE2C10AAE0029E0A2EB0C904F266C61EAEDAD19A81EA4EAEC96601CB83AA68884A8E0D9E767BA8BC070A46A73D151995393EA152B4A754A2C81DF90931D94AE419B684F913CAD20259CAB3928A5D807C31669034FC534CEA1B9C1D93E7636F6EDA2ED97C2B9848D8F6C58C12C787EB96CE3D693BCEC7133B9F3E0A9C7E857DAD41D1472F6B5E632DA7B4C65A0E6E8DB59CE5DF2C478B9BF179F06F0161075EBACB5D58A17965850DA95A634F7E6621D595D0C6FD74808BEB54DC726B2CAA315A46491AED9B55B717D4678AC87D30FA5C5F69E88C5C62CF3B747262F4F80173F9FEC7');
INSERT INTO "dw_loads" VALUES(2,'',1773468000000000,'passed',X'789C7D53DB8E823010FD977946535A40E13BF6698D21031D95A4B4066A7C20FEFBB6C5BA62960D9764CE9C3973E97402DBF554B746DD7A0D95BE299580A63B54876302F78B5104D504A3C5C1463769091570C68B0D139B34FB6245C5987BBF2181C1DC47A838632C8111FBAB2219CD39C9E8F5063A77C6E53B04CFFC04F1F04B6790BB6F823497FB9DCCDA7D592054C1053C155C609309E4CD8C3D5CB5A33503D59D5C93CD02960755D110951C1B3CEDF650790F148C4E7B2A322A737C42A5684FA944913BF21362B295C8336C09F32794A505B294672515BB00F962CC2069F8A798D437383B26CFC7DEDCB45DB2F9563091B0ED8B19258E0FD72D9D7BD2769C8F27763E7D1438FD0AFB5A83A28F5ED6BCC65A4E698DB51CDC1A6B39CBBF598E1637E3F3E0DF02C20EBC7497BBB042F3CA0A1B52B5C69EFCCC42AA2BA18DFBE90017D7A9B8E5D6585463B48C9234DA37AB6E2FA8CF1491FB60F4B9BED2D019B9C49E77E8E4C4E8F1037725FEC8');
INSERT INTO "dw_loads" VALUES(2,'',1773554400000000,'failed',X'789C7D53DB6E83300CFD173FB32A24400BDFB1A7551532C4A54821A9422A1E50FF7D495AB6528D898BE4E3E3E34B9C195C3F50DD1A751B3454FAA654029A26A88EA704A68B5104D50CA343EB163769091570C68B0F263ED2FC93151563FEFD8204AC9946A8BC932530E270552417F391640C7A96BADEF87CC7E8793C513CFE52960680FB6F86349787BDCCDA43592054D1053C155C609309E4CD03BBFB6A47672CD5BDDC92CD58E6ED3CAA32D94AE419B6843954C103595A204B795652B17F42A2212A393678DE1F9E50C1E87CA022A332C727548AF69C4A14B92747281463AC24FB4F31A139CE5800E7C0C7C1DCB45BB3F94E3091B05D60AE244E77DF2D750369373E8E67E9FCBDB3F95738D41A1543F4BAD92DD6BAFF2DD67A245BACF594FE6679DAB219EF07FF121077E04777BD0B1BB4A0ACB021556B1C28CC2CA6BA12BA653F3DE0E37AB56CB9330ED5B85846491ADD8B55B717D41D2DC8648DEEEA2BD9DEC835F6BC43672F46F76FDC3BFF0B');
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
INSERT INTO "dw_runs" VALUES('main.fct_open_tickets','checks',1742256000000000,1772431200000000,'warn','{"table":"main.fct_open_tickets","at":"2025-03-18T00:00:00Z","checked_at":"2026-03-02T06:00:00Z","results":[{"check":"row_count","outcome":"pass","value":7940.0,"column":null,"name":null,"segment":null,"expected":8017.0691746511,"low":6351.829265174263,"high":9900.29203947164,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null,"query":null},{"check":"unique","outcome":"pass","value":0.0,"column":"ticket_id","name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null,"query":null},{"check":"freshness","outcome":"pass","value":62.0,"column":"updated_at","name":null,"segment":null,"expected":null,"low":null,"high":86400.0,"detail":"","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"ticket_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"group_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"group_name","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"status","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"priority","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"created_at","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"updated_at","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"age_hours","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 9 runs","exact":null,"definition":"","test":null,"query":null},{"check":"metric","outcome":"pass","value":3450.0,"column":null,"name":"open_tickets","segment":"AMER","expected":3476.6335931607,"low":2591.5253184661824,"high":4558.577430356758,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null},{"check":"metric","outcome":"pass","value":1700.0,"column":null,"name":"open_tickets","segment":"APAC","expected":1702.9025533153,"low":1309.3075142227171,"high":2165.7242242762436,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null},{"check":"metric","outcome":"pass","value":2790.0,"column":null,"name":"open_tickets","segment":"EMEA","expected":2822.4579341514,"low":2372.1249088828195,"high":3292.5559263898417,"detail":"the last 9 runs","exact":null,"definition":"0131f1bc273b","test":null,"query":null},{"check":"new_rows","outcome":"pass","value":991.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"new rows are found by created_at, as it is the likeliest of the table''s times","exact":null,"definition":"","test":null,"query":null},{"check":"values","outcome":"warn","value":0.35116044399596374,"column":"group_name","name":"new label","segment":null,"expected":0.0,"low":0.0,"high":0.06120871905481365,"detail":"group_name has new labels in 35% of the 991 rows of 17 Mar; also unusual there: group_id","exact":null,"definition":"","test":null,"query":"SELECT \"group_name\", COUNT(*) AS row_count FROM \"warehouse\".\"main\".\"fct_open_tickets\" WHERE \"created_at\" >= ''2025-03-16 23:56:41'' AND \"created_at\" < ''2025-03-17 23:56:41'' GROUP BY 1 ORDER BY 1 NULLS FIRST"},{"check":"old_rows","outcome":"pass","value":null,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"as usual in the 8,103 rows up to 16 Mar","exact":null,"definition":"","test":null,"query":null}],"source":"checks","window":null,"settings":null}');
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
INSERT INTO "dw_runs" VALUES('main.orders','checks',1773554400000000,1773554400000000,'fail','{"table":"main.orders","at":"2026-03-15T06:00:00Z","checked_at":"2026-03-15T06:00:00Z","results":[{"check":"row_count","outcome":"pass","value":2020.0,"column":null,"name":null,"segment":null,"expected":2000.0,"low":1749.9999999999993,"high":2249.999999999999,"detail":"the last 13 runs","exact":null,"definition":"","test":null,"query":null},{"check":"schema","outcome":"pass","value":0.0,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"","exact":null,"definition":"","test":null,"query":null},{"check":"unique","outcome":"fail","value":20.0,"column":"order_id","name":null,"segment":null,"expected":null,"low":null,"high":0.0,"detail":"surplus rows","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"order_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"store_id","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"region","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null,"query":null},{"check":"null_rate","outcome":"pass","value":0.0,"column":"amount","name":null,"segment":null,"expected":0.0,"low":0.0,"high":0.02,"detail":"the last 13 runs","exact":null,"definition":"","test":null,"query":null},{"check":"values","outcome":"pass","value":null,"column":null,"name":null,"segment":null,"expected":null,"low":null,"high":null,"detail":"as usual in the table''s 2,020 rows, by 13 earlier loads; all rows count as new, as the table has no time column","exact":null,"definition":"","test":null,"query":null}],"source":"checks","window":null,"settings":null}');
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
CREATE TABLE dw_store (
	id TEXT NOT NULL, 
	moved_to TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "dw_store" VALUES('fbc39399-a02c-4445-88df-ecc18971e336',NULL);
CREATE TABLE dw_stored_names (
	stored TEXT NOT NULL, 
	name TEXT NOT NULL, 
	warehouse INTEGER NOT NULL, 
	PRIMARY KEY (stored)
);
INSERT INTO "dw_stored_names" VALUES('support','support',1);
INSERT INTO "dw_stored_names" VALUES('main.fct_open_tickets','main.fct_open_tickets',1);
INSERT INTO "dw_stored_names" VALUES('raw.tickets','raw.tickets',1);
INSERT INTO "dw_stored_names" VALUES('main.group_regions','main.group_regions',1);
INSERT INTO "dw_stored_names" VALUES('raw.groups','raw.groups',1);
INSERT INTO "dw_stored_names" VALUES('support rerun','support rerun',1);
INSERT INTO "dw_stored_names" VALUES('sales','sales',2);
INSERT INTO "dw_stored_names" VALUES('main.orders','main.orders',2);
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
INSERT INTO "dw_version" VALUES('0004');
CREATE TABLE dw_warehouse_marks (
	mark TEXT NOT NULL, 
	warehouse INTEGER NOT NULL, 
	PRIMARY KEY (mark)
);
INSERT INTO "dw_warehouse_marks" VALUES('beside ../support_tickets/warehouse.duckdb',1);
INSERT INTO "dw_warehouse_marks" VALUES('file /tmp/tmpe1ffsvpw/support_tickets/warehouse.duckdb',1);
INSERT INTO "dw_warehouse_marks" VALUES('beside ../shop.duckdb',2);
INSERT INTO "dw_warehouse_marks" VALUES('file /tmp/tmpe1ffsvpw/shop.duckdb',2);
CREATE TABLE dw_warehouses (
	number INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	name_is_chosen INTEGER NOT NULL, 
	account TEXT NOT NULL, 
	databases TEXT NOT NULL, 
	PRIMARY KEY (number)
);
INSERT INTO "dw_warehouses" VALUES(1,'warehouse',0,'','["warehouse"]');
INSERT INTO "dw_warehouses" VALUES(2,'shop',0,'','["shop"]');
CREATE UNIQUE INDEX ix_dw_tables_id ON dw_tables (id);
CREATE INDEX ix_dw_series_table_number ON dw_series (table_number);
CREATE INDEX ix_dw_incidents_state ON dw_incidents (state);
CREATE INDEX ix_dw_incident_nodes_incident ON dw_incident_nodes (incident);
CREATE INDEX ix_dw_holds_cause ON dw_holds (cause);
CREATE INDEX ix_dw_events_kind ON dw_events (kind);
CREATE INDEX ix_dw_events_incident ON dw_events (incident);
CREATE INDEX ix_dw_outbox_state ON dw_outbox (state);
CREATE INDEX ix_dw_outbox_event_seq ON dw_outbox (event_seq);
CREATE INDEX ix_dw_runs_latest ON dw_runs (table_id, source) WHERE body IS NOT NULL;
CREATE INDEX ix_dw_l1_spans_closed_at ON dw_l1_spans (name, closed_at);
CREATE INDEX ix_dw_stored_names_name ON dw_stored_names (name);
COMMIT;
